"""What a verdict's page draws: small enough to store, whatever the size of the map."""

from specwatch.verdicts.verdict import Hit, Record

# Codes of map cells that hold no class. Classes are numbered from 0.
NOT_MEASURED, INVALID, UNLIKE = -1, -2, -3


class MapPicture(Record):
    """A map as a small raster. A cell of several points shows the one that matters most."""

    file: str
    columns: int
    rows: int
    cells: list[int]  # row by row, from the lowest stage y; an index into `classes`, or a code above
    x_range: tuple[float, float]  # stage position of the first and last column, in µm
    y_range: tuple[float, float]
    points: int
    merged: bool = False  # some cells hold several points
    numbered: dict[int, int] = {}  # the cell of each of the strongest suspects, by its rank from 1
    # Of an image, whose cells that are not measured are the holder.
    particles: int | None = None
    unit: str = "µm"
    top_down: bool = False  # y runs downwards, as in a camera's image
    outlined: list[int] = []  # the cells of banned particles


class Curve(Record):
    name: str
    y: list[float]


class SampleEvidence(Record):
    sample_id: str
    maps: list[MapPicture] = []
    close_ups: list[MapPicture] = []  # of the strongest suspects in images, each `numbered` by its rank
    maps_left_out: int = 0
    measured: list[Curve] = []  # the strongest suspects, else the sample's own spectra
    library: list[Curve] = []  # class means to compare them with
    # The suspects of a sample without hits: spectra that look banned but are too unlike the library to count.
    leaning: list[Hit] = []


class Evidence(Record):
    classes: list[str] = []
    banned: list[str] = []
    x: list[float] = []  # of all curves; at most 400 points
    x_label: str = ""
    y_label: str = ""
    samples: list[SampleEvidence] = []  # the gravest first; at most 12
    # Of a quantitative model, and the lab's lower and upper limit for its value.
    calibrated_range: tuple[float, float] | None = None
    limits: tuple[float | None, float | None] = (None, None)
