"""Whole processes, on one simulated 234-point map: `python -m benchmarks.startup`.

The peer is a script that imports scikit-learn, loads the same SVMs with joblib, and predicts the same file.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import joblib
from sklearn.svm import SVC

import specwatch
from benchmarks.feed_lab import feed_map, train_feed_model
from benchmarks.svm import feed

SCRIPT = """
import collections, sys, joblib, numpy as np, sklearn.svm, specwatch
svc = joblib.load("svc.joblib")
spectra = specwatch.read("map.fsm")[0]
axis = np.arange(1288, 2449, 4)
y = np.array([np.interp(axis, 1e7 / spectra.x, row) for row in np.log10(100 / spectra.y)])
y -= np.polynomial.polynomial.polyval(axis, np.polynomial.polynomial.polyfit(axis, y.T, 1))
if "predict" in sys.argv:
    print(collections.Counter(svc.predict(y).tolist()))
"""


def seconds(home, *command):
    times = []
    for _ in range(9):
        began = time.perf_counter()
        subprocess.run(command, cwd=home, check=True, capture_output=True)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def main():
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        model = specwatch.load_model(train_feed_model(home / "feed.model"))
        joblib.dump(SVC(kernel="linear", C=45).fit(*feed(0)), home / "svc.joblib")
        (home / "map.fsm").write_bytes(feed_map(1))
        command = Path(sys.executable).with_name("specwatch")
        ours = seconds(home, command, "classify", "map.fsm", "--model", "feed.model")
        print("| Work | Result |\n| --- | --- |")
        for peer, arguments in (("the script", ["predict"]), ("the script without its predicting", [])):
            theirs = seconds(home, sys.executable, "-c", SCRIPT, *arguments)
            print(f"| `classify`, against {peer} | {theirs / ours:.1f} times: {ours:.2f} s, {theirs:.2f} s |")
        print(f"| `--help` | {seconds(home, command, '--help'):.2f} s |")
        began = time.perf_counter()
        for _ in range(200):
            specwatch.classify(home / "map.fsm", model)
        print(f"| `specwatch.classify` in Python | {(time.perf_counter() - began) * 5:.1f} ms |")


if __name__ == "__main__":
    main()
