"""Damage exports at random, and report whatever comes out of reading them other than spectra or a ReadError.

python -m tests.drivers.fuzz tables --seconds 600 [--seeds FOLDER]
"""

import argparse
import random
import re
import struct
import sys
import time
import traceback
import warnings
from pathlib import Path

import numpy as np

from specwatch_drivers.errors import ReadError
from specwatch_drivers.reading import read_bytes
from tests.drivers import exports

PARSERS = {
    "perkin-elmer": r"\.(sp|fsm)$",
    "asc": r"\.asc$",
    "galactic": r"\.spc$",
    "tables": r"\.(csv|txt|dpt|gz|absorbance|transmission)$",
    "envi": r"\.hdr$",
    "others": r"\.(j?dx|\d+|spa|spg|jws|xlsx|cal)$",
}
_WORDS = [
    *(word.encode() for word in ("nan", "inf", "1e999", "-", "1,234", "1.234,5", "9" * 5000, "٣", "²", "nm", "%T")),
    *(b",", b";", b"\t", b" ", b", ", b'"', b"\n", b"\r", b"\n\n", b"\0", b"sample_id", b"file", b"x_um,y_um", b"0"),
]
_NUMBERS = [
    *(struct.pack("<I", number) for number in (0, 1, 2, 65535, 10**6, 2**31 - 1, 2**31, 2**32 - 1)),
    *(struct.pack(code, number) for code in ("<f", "<d") for number in (np.nan, np.inf, -1, 1e38, 1e-40)),
]


def damage(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice((1, 1, 1, 2, 3, 8))):
        # Headers hold most of the structure.
        at = rng.randrange(min(len(data), rng.choice((64, 600, 2000, len(data)))) + 1)
        span = rng.choice((1, 2, 4, 16, 100, 1000))
        match rng.randrange(9):
            case 0:
                del data[at:]
            case 1:
                del data[at : at + span]
            case 2:
                data[at : at + 1] = rng.randbytes(1)
            case 3:
                number = rng.choice(_NUMBERS)
                data[at : at + len(number)] = number
            case 4:
                data[at : at + rng.randrange(8)] = rng.choice(_WORDS)
            case 5:
                data[at:at] = data[at : at + span]
            case 6:
                data[at : at + span] = bytes(len(data[at : at + span]))
            case 7:
                data = data.replace(rng.choice((b",", b".", b"\t", b"\n", b"0")), rng.choice(_WORDS)[:9])
            case _:
                rows = data.split(b"\n")
                row = rng.randrange(min(len(rows), rng.choice((4, 30, len(rows)))))
                rows[row : row + rng.choice((0, 1, 1, len(rows)))] = rng.choice(
                    ([], [rng.choice(rows)], [rng.choice(_WORDS)])
                )
                data = bytearray(b"\n").join(rows)
    return bytes(data)


def seeds_for(parser, folder=None):
    seeds = {**exports.ALL, "book.xlsx": exports.xlsx(one=exports.wide_rows())}
    seeds |= {"own.spc": exports.spc(x=exports.X, own_axes=True), "map.spc": exports.spc(kinds="h", planes=3)}
    seeds["library.cal"] = exports.foss()
    seeds["image.hdr"] = exports.ENVI["image.hdr"]
    if folder:
        seeds |= {path.name: path.read_bytes() for path in folder.rglob("*.*") if path.stat().st_size < 130_000}
    return [(name, data) for name, data in sorted(seeds.items()) if re.search(PARSERS[parser], name, re.IGNORECASE)]


def try_one(name, data):
    """True if it was read, False if it was refused. Anything else, even a warning, is raised."""
    with warnings.catch_warnings(action="error"):
        try:
            runs = read_bytes(data, name, {"image.raw": exports.ENVI["image.raw"]})
        except ReadError:
            return False
    assert runs and all(len(run) and np.isfinite(run.x).all() for run in runs)
    assert all(np.asarray(run.y).shape == run.y.shape for run in runs)
    assert all(run.positions is None or np.isfinite(run.positions).all() for run in runs)
    return True


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("parser", choices=PARSERS)
    options.add_argument("--seconds", type=float, default=600)
    options.add_argument("--seeds", type=Path, help="a folder of real exports to start from as well")
    options.add_argument("--keep", type=Path, default=Path(), help="where to save the files that fail")
    arguments = options.parse_args()
    seeds, rng = seeds_for(arguments.parser, arguments.seeds), random.Random()
    tried, read, slowest, faults = 0, 0, 0.0, set()
    end = time.monotonic() + arguments.seconds
    while time.monotonic() < end:
        name, data = rng.choice(seeds)
        data, began = damage(data, rng), time.process_time()
        try:
            read += try_one(name, data)
        except Exception as error:
            frames = [
                frame for frame in traceback.extract_tb(error.__traceback__) if "site-packages" not in frame.filename
            ]
            if (place := f"{frames[-1].filename}:{frames[-1].lineno}") not in faults:
                faults.add(place)
                (arguments.keep / f"fault-{len(faults)}-{name}").write_bytes(data)
                print(f"fault-{len(faults)}-{name}: {repr(error)[:200]} at {place}: {frames[-1].line}", flush=True)
        tried, slowest = tried + 1, max(slowest, time.process_time() - began)
    print(
        f"{arguments.parser}: {tried:,} files, {read:,} read, {len(faults)} faults, "
        f"slowest {slowest:.2f} s, {time.process_time():.0f} s of processor time"
    )
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
