import pytest

from specwatch_drivers.names import is_sample_name, repeat_set_name


@pytest.mark.parametrize(
    "name",
    [
        "Thumbs.db",
        "._a.sp",
        "~$library.xlsx",
        ".~lock.a.csv#",
        "a.fsm.part",
        "A.TMP",
        ".a.fsm.Xy12zQ",
        ".specwatch-0a1b.tmp",
        "a.sp.verdict.json",
        "a.sp.verdict.html",
        "100% or 0 Absorbance Baseline.Correction.Raw.csv",
        "Results Table.csv",
    ],
)
def test_no_sample(name):
    assert not is_sample_name(name)


@pytest.mark.parametrize(
    "name",
    [
        "baseline feed.sp",
        "Correction.Sample.Raw.csv",
        "tmp 4.fsm",
        "results.csv",
        "~5% bone.sp",
        ".5 percent.csv",
        ".5.mix.sample.csv",
        "verdict.csv",
        "blank.0",
        "FLWinlab",
    ],
)
def test_a_sample_is_never_skipped(name):
    assert is_sample_name(name)


def test_repeat_files_share_a_name():
    names = ["lot 1.2.Sample.Cycle1.sp", "lot 1.2.Probe.cycle12.CSV", "lot.Sample.Raw.sp", "Cycle1.sp"]
    assert [repeat_set_name(name) for name in names] == ["lot 1.2", "lot 1.2", None, None]
