import os
from pathlib import Path

import pytest
from hypothesis import settings

# Tests run side by side, and threads or workers that wait for a busy core make each many times slower.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("LOKY_MAX_CPU_COUNT", "1")

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared_data():
    """Other people's files, which lie beside the checkout and are no part of it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real reference files are absent (../shared/data)")
    return folder


@pytest.fixture(scope="session")
def feed_model_path(tmp_path_factory):
    """A small simulated screening model."""
    from benchmarks.feed_lab import train_feed_model

    return train_feed_model(tmp_path_factory.mktemp("model") / "feed.model", most_samples=3, points=40)


@pytest.fixture(scope="session")
def feed_model(feed_model_path):
    from specwatch import load_model

    return load_model(feed_model_path)
