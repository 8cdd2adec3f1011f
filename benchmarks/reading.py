"""Reading a Perkin-Elmer file into arrays, against openreadout and SpectroChemPy.

    python -m benchmarks.reading [REAL_EXPORT...]

Without arguments the files are simulated. Each side starts from the path and ends with x and a sum over all values,
so that a view which has not been touched yet gains nothing.
"""

import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import openreadout

from specwatch_drivers.nddataset import spectrochempy
from specwatch_drivers.reading import read
from specwatch_drivers.spectra import Origin, Spectra
from specwatch_drivers.writers.fsm import fsm_bytes, spectrum_block

Reader = Callable[[Path], float]


def with_specwatch(path: Path) -> float:
    return float(read(path)[0].y.sum())


def with_openreadout(path: Path) -> float:
    with openreadout.open(path) as file:
        file.trace_axis(0)
        return float(
            np.concatenate([file.read_trace(0, sweep) for sweep in range(file.traces[0]["sweep_count"])]).sum()
        )


def with_openreadout_image(path: Path) -> float:
    with openreadout.open(path) as file:
        file.trace_axis(0)
        return float(file.read_image(0).sum())


def with_spectrochempy(path: Path) -> float:
    if path.suffix.lower() != ".csv":
        raise NotImplementedError("it has no reader for this format, without a plug-in that mislabels units")
    return float(np.sum(spectrochempy().read_csv(path, local_only=True).data))


PEERS: dict[str, Reader] = {
    "openreadout": with_openreadout,
    "openreadout, as an image": with_openreadout_image,
    "SpectroChemPy": with_spectrochempy,
}


def simulated_files(folder: Path) -> list[Path]:
    rng = np.random.default_rng(0)

    def run(count: int, points: int) -> Spectra:
        y = rng.uniform(20, 100, (count, points)).round(2)
        return Spectra(4000.0 - np.arange(points), y, "cm-1", "percent_transmittance", origin=Origin(simulated=True))

    one = run(1, 3451)
    rows = "".join(f"{x:.2f},{y:.2f}\n" for x, y in zip(one.x, one.y[0], strict=True))
    header = "PE UV       SUBTECH     SPECTRUM    ASCII       PEDS        4.00\n   -1\nsimulated\n" + "\n" * 36
    graph = f"#HDR\n-1\n-1\n#GR\nnm\n%T\n1.0\n0.0\n4000.0\n-1.0\n{one.x.size}\n8\n{one.y.max()}\n{one.y.min()}\n#DATA\n"
    files = {
        "simulated, 234 x 1,001.fsm": fsm_bytes(run(234, 1001), 18, 13),
        "simulated, 10,000 x 1,001.fsm": fsm_bytes(run(10_000, 1001), 100, 100),
        "simulated, 3,451.sp": b"PEPE2D constant interval DataSet file".ljust(44, b"\0") + spectrum_block(one),
        "simulated, 3,451.asc": (header + graph + rows.replace(",", "\t")).encode(),
        "simulated, 3,451.csv": f"Created as New Dataset,simulated\ncm-1,%T\n{rows}".encode(),
    }
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return [folder / name for name in files]


def agrees(reader: Reader, path: Path) -> bool:
    """A peer counts only where it reads the same values."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return bool(np.isclose(reader(path), with_specwatch(path), rtol=1e-4))
    except Exception:
        return False


def least_times(readers: dict[str, Reader], path: Path) -> dict[str, float]:
    """Processor time of the best round, with the readers taking turns."""
    times = dict.fromkeys(readers, np.inf)
    end, rounds = time.monotonic() + 1.5, 0
    while rounds < 3 or time.monotonic() < end:
        rounds += 1
        for name, reader in readers.items():
            start = time.process_time()
            reader(path)
            times[name] = min(times[name], time.process_time() - start)
    return times


def main() -> None:
    print("| File | specwatch | Faster peer | Its time | Ratio |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        for path in [*map(Path, sys.argv[1:])] or simulated_files(Path(folder)):
            peers = {name: reader for name, reader in PEERS.items() if agrees(reader, path)}
            times = least_times({"specwatch": with_specwatch, **peers}, path)
            ours, peer = times.pop("specwatch"), min(times, key=times.__getitem__, default=None)
            theirs = f"{peer} | {times[peer] * 1e3:.2f} ms | {times[peer] / ours:.1f}" if peer else "none reads it | |"
            print(f"| {path.name} | {ours * 1e3:.2f} ms | {theirs} |", flush=True)


if __name__ == "__main__":
    main()
