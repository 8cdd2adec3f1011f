import pytest

from tests.end_to_end.lab import train_model


@pytest.fixture(scope="session")
def weak_model_path(tmp_path_factory):
    """Trained without banned classes, so it only identifies."""
    return train_model(tmp_path_factory.mktemp("weak") / "weak.model", banned=())
