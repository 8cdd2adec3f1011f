"""The verdict, as it is written beside an export. Its JSON Schema is made from these classes."""

from typing import Literal, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, model_validator

from specwatch.verdicts.outcomes import OUTCOMES, ControlResult, Outcome
from specwatch.verdicts.summary import fields_of_old_summary


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="ignore",  # later releases may add fields
        allow_inf_nan=False,
        serialize_by_alias=True,
        validate_by_name=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )


class _Worded(Record):
    @model_validator(mode="after")
    def _fill_in_for_0_1_0(self) -> Self:
        # Around pydantic, so that the fields count as unset and the stored verdict can be written again as it was.
        if "finding" not in self.model_fields_set:
            fields = vars(self)
            fields |= {key: part for key, part in fields_of_old_summary(fields["summary"]).items() if key in fields}
        return self


class FileStamp(Record):
    name: str
    sha256: str | None
    """Of the bytes that were judged; null only if they could not be read at all."""


class ModelStamp(Record):
    name: str
    sha256: str
    simulated: bool
    """The model was trained on simulated spectra, and says nothing about real samples."""


class Hit(Record):
    """A spectrum, or a particle of an image, that looks banned."""

    file: str
    spectrum: int
    """Its number in the file, from 1; in an image, among the particles."""
    position: tuple[float, float] | None
    """Stage x and y, in µm. For a particle its centre, in pixels if the image states no pixel size."""
    label: str
    margin: float
    """How far it lies on the banned side. The library's hardest banned spectra have about 1."""
    pixels: int | None = None
    """A particle's area."""
    diameter: float | None = None
    """Of a circle of that area, in µm."""


class ImageFacts(Record):
    """An image that was judged particle by particle."""

    file: str
    columns: int
    rows: int
    pixel_size: tuple[float, float] | None
    """Width and height in µm, if the file states them."""
    particles: int
    covered: float
    """The share of the pixels that belong to a particle."""
    median_pixels: int
    """The median area of a particle."""
    dense_layer: bool
    """The particles lie so close that patches of alike pixels are counted for them."""


class Share(Record):
    """A share of spectra, which is not a share of mass, with its 95% interval."""

    value: float
    low: float
    high: float


class Rule(Record):
    """How the spectra's evidence became the outcome."""

    description: str
    false_alarm_rate: float
    """The share of clean samples that the lab allows to be `detected`."""
    chance: float
    """The chance that a clean sample of this composition looks as banned as this one."""
    expected_false_hits: float
    screening_level: float | None = None
    """The share of banned particles that clearing must rule out. Null for a bulk spectrum."""
    evidence: float | None = None
    """How many times likelier the points are with some banned particles than with none."""


class Blend(Record):
    """Banned material that is mixed into the whole sample."""

    material: str
    share: float
    """Estimated from the size of its bands. It is no share of mass."""


class Quantity(Record):
    name: str
    unit: str | None
    low: float
    """Lower end of the 95% prediction interval."""
    high: float
    within_calibration: bool


class ControlSettings(Record):
    """The result that a control sample must give."""

    name: str
    outcome: Outcome | None = None
    label: str | None = None
    lower_limit: float | None = None
    upper_limit: float | None = None


class Settings(Record):
    """The lab's settings that bore on a verdict, under the names of the folder's keys."""

    false_alarm_rate: float | None = None
    screening_level: float | None = None
    permitted: list[str] = []
    expected_identity: str | None = None
    lower_limit: float | None = None
    upper_limit: float | None = None
    x_unit: str | None = None
    y_unit: str | None = None
    dark: FileStamp | None = None
    reference: FileStamp | None = None
    average_repeats: bool = False
    together: Literal["repeats", "maps"] | None = None
    """Whether its several files were averaged or added up."""
    worklist: FileStamp | None = None
    """What it says of each sample is that sample's `listing`."""
    control: ControlSettings | None = None


class Listing(Record):
    """What the folder's worklist says of a sample."""

    listed: bool
    permitted: list[str] = []
    expected_identity: str | None = None
    remarks: str = ""


class SampleVerdict(_Worded):
    sample_id: str
    outcome: Outcome
    summary: str
    finding: str = ""
    next_step: str = ""
    remarks: list[str] = []
    spectra: int
    """Spectra read. Of an image, here and in all counts, one for each particle."""
    valid_spectra: int = 0
    """Spectra with a usable signal."""
    unlike_spectra: int = 0
    """Valid spectra that are unlike the library."""
    invalid_spectra: dict[str, int] = {}
    """The rest, counted by cause."""
    banned_spectra: int = 0
    particles: int | None = None
    """Null unless the sample has an image."""
    banned_particles: int | None = None
    banned_area_share: float | None = None
    """The banned particles' share of the area of all particles. It is no share of mass."""
    images: list[ImageFacts] = []
    label: str | None = None
    """The most frequent class."""
    value: float | None = None
    """The number from a quantitative model."""
    quantity: Quantity | None = None
    composition: dict[str, int] = {}
    """Judged spectra by class, most frequent first."""
    banned_materials: dict[str, int] = {}
    """Hits by class, most frequent first."""
    banned_share: Share | None = None
    blend: Blend | None = None
    lookalikes: list[str] = []
    """Classes seen in the sample that the model cannot tell apart, of which some are banned and some permitted."""
    detection_limit: float | None = None
    """The banned share, of particles or of a blend, that would have escaped clearing 95% of the time."""
    points_needed: int | None = None
    """At least so many more points are needed to clear the sample."""
    could_have_missed: float | None = None
    """For points, the same as `detection_limit`."""
    exempt_spectra: dict[str, int] = {}
    """Each class that the model bans but this sample may contain, and how many spectra look like it."""
    listing: Listing | None = None
    """Null without a worklist."""
    hits: list[Hit] = []
    """Strongest first; at most 1,000."""
    rule: Rule | None = None
    distance: float | None = None
    """Median distance from the library, where 1 is the limit of its applicability domain."""


class Verdict(_Worded):
    """The result of a screening of one export."""

    schema_version: Literal[1] = Field(default=1, alias="schema")
    id: str
    outcome: Outcome
    """The gravest of the samples' outcomes."""
    summary: str
    """One plain sentence, made from the finding, the next step, the remarks and the caution."""
    finding: str = ""
    next_step: str = ""
    remarks: list[str] = []
    caution: str | None = None
    """Set after a failed or overdue control sample."""
    file: FileStamp
    model: ModelStamp
    settings: Settings | None = None
    """Null in verdicts of 0.1.0."""
    folder: str | None = None
    """The name of the watched folder, and the subfolders in which the file lay when it was judged."""
    samples: list[SampleVerdict]
    judged_with: list[FileStamp] = []
    """The other replicates or maps of the sample, whose spectra are in the counts."""
    replaces: str | None = None
    """The id of the earlier verdict on this file."""
    control: ControlResult | None = None
    """Set if the file is the folder's control sample."""
    simulated: bool = False
    """The model or the spectra are simulated."""
    format: str | None = None
    conversions: list[str] = []
    assumptions: list[str] = []
    warnings: list[str] = []
    instrument: str | None = None
    operator: str | None = None
    measured_at: AwareDatetime | None = None
    judged_at: AwareDatetime
    software: str
    scope: str = "This is a screening by spectroscopy. It does not replace the official method."

    def gravest_first(self) -> list[SampleVerdict]:
        return sorted(self.samples, key=lambda sample: OUTCOMES.index(sample.outcome))
