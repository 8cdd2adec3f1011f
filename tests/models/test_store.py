import hashlib
import io
import json
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from specwatch_models.store import ModelError, load_model, parse_model, save_model


def rewritten(path, change):
    """The model's bytes, with each member passed through `change(name, data)`."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(buffer, "w") as target:
        for name in source.namelist():
            target.writestr(name, change(name, source.read(name)))
    return buffer.getvalue()


def array_bytes(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def test_a_model_is_json_and_plain_arrays_and_answers_alike_after_saving(feed_model, feed_model_path, tmp_path):
    assert feed_model.sha256 == hashlib.sha256(feed_model_path.read_bytes()).hexdigest()
    saved = save_model(tmp_path / "again.model", feed_model)
    loaded = load_model(tmp_path / "again.model")
    assert (loaded.name, loaded.sha256) == ("again.model", saved.sha256)
    y = feed_model.typical_spectra
    np.testing.assert_array_equal(loaded.predictor.decisions(y), feed_model.predictor.decisions(y))
    assert {name.rpartition(".")[2] for name in zipfile.ZipFile(tmp_path / "again.model").namelist()} == {"json", "npy"}


def test_a_newer_format_is_refused_with_the_remedy(feed_model_path):
    data = rewritten(feed_model_path, lambda name, data: json.dumps({"format": 99}) if name == "format.json" else data)
    with pytest.raises(ModelError, match=r"format 99.*upgrade"):
        parse_model(data, "new.model")


@pytest.mark.parametrize("array", [np.array([print], object), np.ones(3), np.full((435, 291), np.nan)])
def test_pickled_misshapen_and_broken_weights_are_refused(feed_model_path, array):
    member = json.loads(zipfile.ZipFile(feed_model_path).read("model.json"))["predictor"]["machine"]["weights"]
    with pytest.raises(ModelError, match="damaged"):
        parse_model(rewritten(feed_model_path, lambda name, old: array_bytes(array) if name == member else old), "m")


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_a_damaged_model_is_refused_or_unharmed(feed_model, feed_model_path, where, cut):
    data = bytearray(feed_model_path.read_bytes())
    at = int(where * len(data))
    data[at:] = b"" if cut else bytes([data[at] ^ 255]) + data[at + 1 :]
    try:
        model = parse_model(bytes(data), "m")
    except ModelError:
        return
    assert not cut
    np.testing.assert_array_equal(model.predictor.machine.weights, feed_model.predictor.machine.weights)


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(ModelError, match=r"none\.model cannot be opened"):
        load_model(tmp_path / "none.model")
