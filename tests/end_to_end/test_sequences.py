"""The quick part of the stateful property test."""

from benchmarks.sequences import model_files, run_together
from specwatch_models.simulation.ingredients import BANNED
from tests.end_to_end.lab import train_model


def test_random_handling_of_exports_and_models_breaks_no_rule(tmp_path, feed_model_path, weak_model_path):
    models = model_files(feed_model_path, train_model(tmp_path / "second.model", BANNED), weak_model_path)
    happened, faults = run_together(tmp_path, models, range(20), steps=12)
    assert not faults, "\n".join(faults)
    assert happened["Alarms"] > 10
    assert happened["Approved weak models"] > 0
