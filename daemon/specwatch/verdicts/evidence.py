"""What a verdict's page draws: small enough to store, whatever the size of the map."""

from specwatch.verdicts.verdict import Record

# Codes of map cells that hold no class. Classes are numbered from 0.
NOT_MEASURED, INVALID, UNLIKE = -1, -2, -3


class MapPicture(Record):
    """A map as a raster of at most 120 by 120 cells. A cell of several points shows the one that matters most."""

    file: str
    columns: int
    rows: int
    cells: list[int]  # row by row, from the lowest stage y; an index into `classes`, or a code above
    x_range: tuple[float, float]  # stage position of the first and last column, in µm
    y_range: tuple[float, float]
    points: int


class Curve(Record):
    name: str
    y: list[float]


class SampleEvidence(Record):
    sample_id: str
    maps: list[MapPicture] = []
    measured: list[Curve] = []  # the strongest hits, else the sample's own spectra
    library: list[Curve] = []  # class means to compare them with


class Evidence(Record):
    classes: list[str] = []
    banned: list[str] = []
    x: list[float] = []  # of all curves; at most 400 points
    x_label: str = ""
    y_label: str = ""
    samples: list[SampleEvidence] = []  # the gravest first; at most 12
