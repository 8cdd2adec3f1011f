"""What differs between the kinds of model. How each concludes a sample is in `samples`, as that needs NumPy."""

from dataclasses import dataclass

from specwatch.verdicts.outcomes import OfficialOutcome, Outcome


@dataclass(frozen=True)
class KindRules:
    outcomes: tuple[Outcome, ...]  # those that a control sample may expect
    alarm: Outcome  # the gravest that it gives
    official_outcomes: tuple[OfficialOutcome, ...]  # besides `undecided`
    settings: tuple[str, ...] = ()  # those that apply to this kind alone
    # Spectra are single particles, so they are averaged only if marked as replicates, and need not agree.
    counts_particles: bool = False


# By the values of ModelKind, whose module would load NumPy into the supervisor's page.
KIND_RULES = {
    "screening": KindRules(
        outcomes=("detected", "not_detected"),
        alarm="detected",
        settings=("permitted",),
        counts_particles=True,
        official_outcomes=(OfficialOutcome.BANNED, OfficialOutcome.CLEAN, OfficialOutcome.IDENTITY),
    ),
    "identification": KindRules(
        outcomes=("identified",),
        alarm="out_of_spec",
        official_outcomes=(OfficialOutcome.IDENTITY,),
    ),
    "quantitative": KindRules(
        outcomes=("measured",),
        alarm="out_of_spec",
        official_outcomes=(OfficialOutcome.VALUE,),
        settings=("lower_limit", "upper_limit"),
    ),
}
