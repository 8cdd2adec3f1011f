"""Simulated images, laid out to order and written as a camera would."""

from dataclasses import replace

import numpy as np

from specwatch_drivers.writers.envi import envi_files
from specwatch_models.simulation.images import Layout


def squares(count, side, gap):
    """`count` by `count` particles of `side` by `side` pixels, with so much holder between them."""
    place = np.arange(count * (side + gap))
    number, inside = place // (side + gap), place % (side + gap) < side
    owners = np.where(inside[:, None] & inside, number[:, None] * count + number, count**2)
    return Layout(place.size, place.size, np.zeros((count**2, 2)), owners.reshape(-1, 1))


def with_specks(layout, places, subpixels=9):
    """With further particles, each of so many ninths of the pixel at a row and column."""
    holder = len(layout.centres)
    owners = np.broadcast_to(layout.owners, (len(layout.owners), 9)).copy()
    owners[owners == holder] += len(places)
    for number, (row, column) in enumerate(places):
        owners[row * layout.columns + column, :subpixels] = holder + number
    return replace(layout, centres=np.zeros((holder + len(places), 2)), owners=owners)


def write(folder, image, name="lot", **options):
    folder.mkdir(parents=True, exist_ok=True)
    for file, data in envi_files(image, name, **options).items():
        (folder / file).write_bytes(data)
    return folder / f"{name}.hdr"


def capture(image, name="lot"):
    """The files of a Specim capture, by their paths. Each column has its own light and dark current."""
    rows, columns = image.image.rows, image.image.columns
    random = np.random.default_rng(0)
    dark, light = (random.uniform(*ends, (columns, image.x.size)) for ends in ((500, 900), (20_000, 40_000)))
    files = {
        f"{name}/manifest.xml": b'<?xml version="1.0"?>\n<manifest><file type="capture"/></manifest>\n',
        f"{name}/{name}.png": b"\x89PNG\r\n\x1a\n" + random.bytes(2000),
        f"{name}/metadata/{name}.xml": b'<?xml version="1.0"?>\n<properties><key field="fps">50</key></properties>\n',
        f"{name}/capture/{name}.log": b"Dropped frame incidents: 0\nRecorded frames: 100\n",
    }
    counts = {"": dark + light * image.y.reshape(rows, columns, -1), "DARKREF_": dark, "WHITEREF_": dark + light}
    for prefix, values in counts.items():
        y = values.reshape(-1, image.x.size)
        grid = replace(image.image, rows=len(y) // columns)
        raw = replace(image, y=y, y_unit="counts", image=grid, positions=None)
        files |= {f"{name}/capture/{file}": data for file, data in envi_files(raw, prefix + name, dtype="<u2").items()}
    return files
