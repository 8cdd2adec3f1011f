import pytest


@pytest.fixture(scope="session")
def lab_model(tmp_path_factory):
    """The file of a small simulated model, which suits the exports in `lab`."""
    from benchmarks.feed_lab import train_feed_model

    return train_feed_model(tmp_path_factory.mktemp("model") / "feed.model", most_samples=3, points=20)
