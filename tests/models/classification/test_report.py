import re

from specwatch_models.store import load_report
from tests.models.classification.libraries import make_library, quick_train, relabelled

AWKWARD = r"<script>$\frac$ 骨"


def test_the_report_stands_alone_has_every_part_and_keeps_names_as_text(tmp_path):
    library = relabelled(relabelled(make_library(), slice(12, None), AWKWARD), [12], "wheat")
    training = quick_train(library, "C=1,10", "kernel=linear,rbf", "compare=neighbours", banned=[AWKWARD], report=True)
    training.save(tmp_path / "a.model")
    page = load_report(tmp_path / "a.model")

    assert re.findall("<h2>(.*?)</h2>", page) == [
        *["What this model can find", "By matrix and banned class"],
        *["Single spectra", "Labels to check", "Confusion", "The library", "Tuning", "Comparisons", "Recipe"],
    ]
    assert re.findall(r'(?:src|href)="([^,"]*)', page) == ["data:image/png;base64"] * 6
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert "row 14" in page
    assert page.count('class="grave"') == 1
    assert "Simulated" not in page
