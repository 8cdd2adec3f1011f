"""A verdict's sentence and the fields that it is made from."""

import json
from pathlib import Path

import jsonschema
import pytest

import specwatch
from specwatch.workers.remarks import with_caution

ROOT = Path(__file__).parents[2]
MODELS = sorted((ROOT / "tests" / "stored" / "format_1").glob("*.model"))


def words(one):
    return one.summary, one.finding, one.next_step, one.remarks


@pytest.mark.parametrize("model", MODELS, ids=lambda path: path.stem)
def test_an_old_verdict_gets_the_fields_that_it_would_have_today(model):
    old = specwatch.Verdict.model_validate_json(model.with_suffix(".verdict.json").read_bytes())
    new = specwatch.classify(model.with_name("simulated.csv"), model)
    for then, now in zip((old, *old.samples), (new, *new.samples), strict=True):
        # The sentences of a screening have changed, but for that of a detection.
        if then.outcome in ("not_detected", "inconclusive") and new.samples[0].rule:
            assert (then.summary, then.next_step) == (f"{then.finding}; {now.next_step}.", now.next_step)
        else:
            assert words(then) == words(now)
    assert old.next_step

    marked = with_caution(new, "the control sample a;b (1).csv failed")
    fields = marked.model_dump(exclude={"finding", "next_step", "remarks", "caution"})
    assert specwatch.Verdict.model_validate(fields).model_dump() == marked.model_dump()


def test_the_schema_and_the_reader_accept_added_fields():
    later = json.loads(MODELS[0].with_suffix(".verdict.json").read_bytes())
    later["added"] = later["file"]["added"] = later["samples"][0]["added"] = 1
    jsonschema.validate(later, json.loads((ROOT / "docs" / "verdict.schema.json").read_bytes()))
    assert specwatch.Verdict.model_validate(later).id == later["id"]
