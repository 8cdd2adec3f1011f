"""Fitting and predicting beside scikit-learn's `SVC`: `python -m benchmarks.svm [feed] [large] [real]`.

scikit-learn-intelex is timed too where it is installed. Both sides get the same double-precision arrays.
The peers predict a stated share of the spectra, as they are so slow.
"""

import sys
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from sklearn.svm import SVC

from specwatch_models import OneVsOneSVC
from specwatch_models.library.loading import load_library
from specwatch_models.preprocessing.baseline import Detrend
from specwatch_models.preprocessing.pipeline import fit_steps
from specwatch_models.preprocessing.scaling import Scale
from specwatch_models.preprocessing.window import Range
from specwatch_models.simulation.feed import simulate_library

REAL_SETS = Path(__file__).resolve().parents[2] / "shared" / "data" / "libraries"
PEER_SPECTRA = 4000


def timed(work, *arguments):
    """The result, and the best time of as many runs as fit in a second."""
    best, began = np.inf, time.perf_counter()
    while time.perf_counter() - began < 1:
        start = time.perf_counter()
        result = work(*arguments)
        best = min(best, time.perf_counter() - start)
    return result, best


def feed(seed):
    library = simulate_library(seed=seed)
    features = fit_steps([Range(low=1288, high=2448), Detrend()], library.grid.x, library.y)[1]
    return features.astype(np.float64), library.labels


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def compare(name, features, labels, new, peers, **settings):
    ours, our_fit = timed(OneVsOneSVC(**settings, n_jobs=-1).fit, features, labels)
    named, our_time = timed(ours.predict, new)
    share = np.random.default_rng(0).permutation(len(new))[:PEER_SPECTRA]
    for peer_name, peer in peers.items():
        theirs, their_fit = timed(peer(**settings).fit, features, labels)
        their_names, their_time = timed(theirs.predict, new[share])
        speed, their_speed = len(new) / our_time, share.size / their_time
        row(
            f"{name}, {settings['kernel']}",
            peer_name,
            f"{their_fit / our_fit:.1f} times ({our_fit:.3g} s, {their_fit:.3g} s)",
            f"{speed / their_speed:,.0f} times ({speed:,.0f}, {their_speed:,.0f} a second)",
            f"{(named[share] == their_names).mean():.2%} of {share.size:,}",
        )


def paper_size():
    peers = {"`SVC`": SVC}
    if find_spec("sklearnex"):
        from sklearnex.svm import SVC as IntelSVC

        peers["intelex"] = IntelSVC
    for kernel in ("linear", "rbf"):
        compare("Simulated feed", *feed(20), feed(21)[0], peers, kernel=kernel, C=45, gamma=1.0)


def ten_times():
    features, labels = (np.concatenate(part) for part in zip(*map(feed, range(30, 40)), strict=True))
    ours, fit = timed(OneVsOneSVC(C=45, n_jobs=-1).fit, features, labels)
    speed = len(features) / timed(ours.predict, features)[1]
    row(f"Simulated feed, {len(features):,} spectra, linear", "none", f"{fit:.3g} s", f"{speed:,.0f} a second", "")


def real_sets():
    for path in sorted(REAL_SETS.glob("*/spectra.csv*")):
        if "by `label`" not in (path.parent / "SOURCE.md").read_text():
            continue
        library = load_library(path)
        features = fit_steps([Scale()], library.grid.x, library.y.astype(np.float64))[1]
        new = np.arange(len(library)) % 4 == 0
        for kernel, penalty in (("linear", 1), ("rbf", 10)):
            parts = features[~new], library.labels[~new], features[new]
            compare(path.parent.name, *parts, {"`SVC`": SVC}, kernel=kernel, C=penalty)


def main():
    parts = {"feed": paper_size, "large": ten_times, "real": real_sets}
    row("Data", "Peer", "Fit (ours, peer)", "Predict (ours, peer)", "Same labels")
    row(*["---"] * 5)
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
