"""The largest inputs that are read. All are well above what labs bring."""

from specwatch_drivers.errors import ReadError

MB = 1_000_000
# Files are fetched in blocks of this size.
BLOCK_BYTES = 4 * MB

# A Perkin-Elmer map or an ENVI image is used where it lies, so it may be larger than what has to be parsed.
MAP_BYTES = 16_000 * MB
FILE_BYTES = 2_000 * MB
# A workbook takes several times its unpacked size in memory.
WORKBOOK_BYTES = 1_000 * MB
VALUES = 250_000_000
POINTS = 1_000_000
# Lines of titles and settings above a table's numbers.
PREAMBLE_LINES = 1_000
# Of the block tree in a Perkin-Elmer file, pixels apart.
BLOCKS = 10_000


def require_within(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise ReadError(f"the file holds or announces {size:,} {what}, and at most {limit:,} are read")
