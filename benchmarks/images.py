"""Images: how well particles are counted and banned ones found, and how quickly.

python -m benchmarks.images [real] [simulated] [speed] [large] [--images 100] [--feeds cereal] [--model FILE]

The real parts need ../shared/data, and `speed` the dependency group `benchmarks`. `large` needs 8 GB of disk.
"""

import argparse
import hashlib
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks import screening_sets as sets
from benchmarks.decisions import trained, verdict_on
from benchmarks.feed_lab import train_feed_model
from specwatch import classify
from specwatch_drivers.conversion import convert_y
from specwatch_drivers.reading import read
from specwatch_drivers.writers.envi import envi_files
from specwatch_models.segmentation.particles import segment
from specwatch_models.simulation.images import CAMERA, as_image, paint, scatter_particles, simulate_image
from specwatch_models.simulation.ingredients import BONE_MEAL
from specwatch_models.store import load_model

OUTCOMES = ("detected", "repeat", "inconclusive", "not_detected")
PARTICLES, SMALL = 5000, (1.5, 3)  # radii in pixels
FEEDS = {"cereal": "Cereal", "compound": "Compound feed", "mineral": "Sediment"}
_LAYOUTS = 5
_LARGE = (400, "<f4", "bil"), (4000, "<f4", "bil"), (1000, "<f4", "bsq"), (500, "<u2", "bil"), (2000, "<u2", "bil")


@cache
def layout(count, number, radii=(2, 4)):
    return scatter_particles(count, np.random.default_rng([count, number]), radii=radii)


def touching_share(layout):
    """Of the particles, those that share a pixel or its side with another."""
    holder = len(layout.centres)
    grid = layout.owners.reshape(layout.rows, layout.columns, -1)
    low, high = grid.min(axis=2), np.where(grid < holder, grid, -1).max(axis=2)
    pairs = [(low, high), (low[1:], high[:-1]), (low[:, 1:], high[:, :-1])]
    touching = [each[(one < holder) & (other >= 0) & (one != other)] for one, other in pairs for each in (one, other)]
    return np.unique(np.concatenate(touching)).size / holder


def row(name, samples, particles, planted):
    outcomes = Counter(sample.outcome for sample in samples)
    errors = [sample.particles / particles - 1 for sample in samples]
    hits = np.mean([sample.banned_particles for sample in samples])
    cells = [len(samples), *(outcomes[outcome] for outcome in OUTCOMES), f"{min(errors):+.1%} to {max(errors):+.1%}"]
    print(f"| {name} | {' | '.join(map(str, cells))} | {hits:.1f} of {planted} |", flush=True)


def heading():
    print(f"\n| Case | Images | {' | '.join(OUTCOMES)} | Count of particles | Mean hits |\n{'| --- ' * 8}|")


def real_files():
    folder = sets.DATA / "images"
    for expected in json.loads((folder / "expected.json").read_text("utf-8")):
        [image] = read(folder / expected["header"])
        cube = image.y.reshape(expected["rows"], expected["columns"], expected["points"])
        found = [cube[at["row"], at["column"], np.abs(image.x - at["x"]).argmin()] for at in expected["probes"]]
        right = np.allclose(found, [at["y"] for at in expected["probes"]], rtol=1e-6)
        particles = segment(image)
        count = "judged point by point" if particles is None else f"{len(particles)} particle(s)"
        print(f"{expected['header']}: values {'right' if right else 'WRONG'}, {count}")


def sugar_image(split, layout, planted, holder, random):
    """Each pixel of a particle is another held-out spectrum of its powder. The holder and the mixing are made up."""
    powders = [name for name in np.unique(split.labels[split.new]) if name not in split.banned] + list(split.banned)
    pools = [split.spectra.y[split.new & (split.labels == name)][:140] for name in powders]
    pools.append(holder + random.normal(0, 0.005, pools[0].shape))
    count = len(layout.centres)
    kinds = np.r_[random.integers(len(powders) - 1, size=count - planted), [len(powders) - 1] * planted, len(powders)]
    drawn = kinds.astype(int)[layout.owners] * 140 + random.integers(140, size=(len(layout.owners), 1))
    image = as_image(layout, split.spectra.x, paint(drawn, np.vstack(pools, dtype=np.float32)))
    return replace(image, origin=replace(image.origin, simulated=False))


def real(images):
    real_files()
    print(f"\nHeld-out real sugar spectra, 500 particles, of which {touching_share(layout(500, 0)):.0%} touch another")
    heading()
    random, results = np.random.default_rng(1), {}
    for banned in sets.DISTINCT_SUGARS:
        split = sets.sugar(banned)
        model = trained(split)
        for name, holder in (("white", 1.0), ("black", 0.04)):
            for planted in (0, 3):
                for number in range(-(-images // (7 if not planted else 21))):
                    image = sugar_image(split, layout(500, number), planted, holder, random)
                    results.setdefault((name, planted), []).append(verdict_on(model, image).samples[0])
    for (name, planted), samples in results.items():
        row(f"{planted} banned, {name} holder", samples, 500, planted)


def simulated(model, images, feeds):
    touching = touching_share(layout(PARTICLES, 0, SMALL))
    print(f"\nSimulated, {PARTICLES:,} particles, of which {touching:.0%} touch another")
    heading()
    for feed in feeds:
        number, name = list(FEEDS).index(feed), FEEDS[feed]
        for planted in (0, 5, 10):
            random, samples = np.random.default_rng([7, number, planted]), []
            for at in range(images if not planted or (feed, planted) == ("cereal", 10) else -(-images // 4)):
                image = simulate_image(
                    feed, {BONE_MEAL: planted}, seed=random, layout=layout(PARTICLES, at % _LAYOUTS, SMALL)
                )
                samples.append(verdict_on(model, image).samples[0])
            row(f"{name}, {planted / PARTICLES:.1%}", samples, PARTICLES, planted)


def write_image(folder, megabytes, dtype="<f4", interleave="bil"):
    """A simulated image of about 100 MB, over and over. Gives its header."""
    image = simulate_image("cereal", {BONE_MEAL: 2}, layout=layout(1000, 0))
    files = envi_files(image, "image", dtype=dtype, interleave=interleave, scale=1 if "f" in dtype else 10_000)
    data, rows = files["image.raw"], image.image.rows
    wanted = round(megabytes * 1e6 / len(data) * rows)
    with (folder / "image.raw").open("wb") as file:
        for plane in np.frombuffer(data, np.uint8).reshape(CAMERA.x.size if interleave == "bsq" else 1, rows, -1):
            file.writelines(plane[: wanted - start] for start in range(0, wanted, rows))
    (folder / "image.hdr").write_bytes(files["image.hdr"].replace(b"lines = %d" % rows, b"lines = %d" % wanted))
    return folder / "image.hdr"


def read_and_hash(header):
    with header.with_suffix(".raw").open("rb") as file:
        hashlib.file_digest(file, "sha256")


def ace(header, target):
    import spectral

    return spectral.ace(spectral.open_image(str(header)).load(), target)


def timed(work):
    start, used = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - start, time.process_time() - used


def speed(model):
    bone = np.interp(CAMERA.x, model.x, model.typical_spectra[model.classes.index(BONE_MEAL)])
    target = convert_y(bone, model.y_unit, "reflectance")
    print("\n| 400 MB, simulated (CPU) | Particles | Read and hash | Verdict | Ratio | Spectral Python `ace` | Ratio |")
    print("| --- " * 7 + "|")
    for dtype, interleave in (("<f4", "bil"), ("<u2", "bil")):
        with tempfile.TemporaryDirectory() as folder:
            header = write_image(Path(folder), 400, dtype, interleave)
            particles = classify(header, model).samples[0].particles
            works = lambda: read_and_hash(header), lambda: classify(header, model)  # noqa: B023
            turns = [[timed(work) for work in works] for _ in range(7)]
            (floor, least), (ours, processor) = np.min(turns, axis=0)
            peer, its_own = min(timed(lambda: ace(header, target)) for _ in range(2))  # noqa: B023
            cells = f"{floor:.2f} s ({least:.2f}) | {ours:.2f} s ({processor:.2f}) | {ours / floor:.2f}"
            cells += f" | {peer:.2f} s ({its_own:.2f}) | {peer / ours:.1f}"
            print(f"| {np.dtype(dtype).name}, {interleave} | {particles:,} | {cells} |", flush=True)


def large(model_path, cases=_LARGE):
    """In a process of its own, whose peak includes Python and the model."""
    script = (
        "import re, sys, time, specwatch, scipy.ndimage; from specwatch_models.store import load_model;"
        "classify, model = specwatch.classify, load_model(sys.argv[2]);"
        "start, used = time.perf_counter(), time.process_time(); sample = classify(sys.argv[1], model).samples[0];"
        "peak = int(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1]) * 1024 / 1e6;"
        "print(f'{sample.particles:,} | {time.perf_counter() - start:.2f} s | {time.process_time() - used:.2f} s | "
        "{peak:.0f} MB |')"
    )
    print("\n| Simulated image | Particles | Time | CPU | Peak memory |\n" + "| --- " * 5 + "|")
    for megabytes, dtype, interleave in cases:
        with tempfile.TemporaryDirectory() as folder:
            header = write_image(Path(folder), megabytes, dtype, interleave)
            print(f"| {megabytes:,} MB, {np.dtype(dtype).name}, {interleave} | ", end="", flush=True)
            subprocess.run([sys.executable, "-c", script, header, model_path], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["real", "simulated", "speed"])
    parser.add_argument("--images", type=int, default=100)
    parser.add_argument("--feeds", default=",".join(FEEDS))
    parser.add_argument("--model", type=Path, help="one that was trained on the whole simulated library")
    options = parser.parse_args()
    if "real" in options.parts:
        real(options.images)
    if options.parts == ["real"]:
        return
    with tempfile.TemporaryDirectory() as folder:
        path = options.model or train_feed_model(Path(folder, "feed.model"))
        if "simulated" in options.parts:
            simulated(load_model(path), options.images, options.feeds.split(","))
        if "speed" in options.parts:
            speed(load_model(path))
        if "large" in options.parts:
            large(path)


if __name__ == "__main__":
    main()
