"""All speed benchmarks, one after another: `python -m benchmarks [NAME]...`. Run it on a quiet machine."""

import subprocess
import sys

RUNS = {
    "svm": [["svm"]],
    "tuning": [["tuning"], ["tuning", "--dask"]],
    "incremental": [["incremental"]],
    "reading": [["reading"]],
    "startup": [["startup"]],
    "daemon": [["daemon"]],
    "images": [["images", "speed"]],
    "pages": [["pages"]],
    "jobs": [["jobs"]],
}

for name in sys.argv[1:] or RUNS:
    if name not in RUNS:
        sys.exit(f"There is no benchmark {name}. Choose from {', '.join(RUNS)}.")
    for module, *arguments in RUNS[name]:
        print(f"\n## {' '.join([module, *arguments])}\n", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{module}", *arguments], check=True)
