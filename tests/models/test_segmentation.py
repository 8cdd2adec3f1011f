from dataclasses import replace

import numpy as np
import pytest

from specwatch_drivers.conversion import convert_y
from specwatch_drivers.reading import read, read_bytes
from specwatch_models.library.loading import load_library
from specwatch_models.segmentation import particles as module
from specwatch_models.segmentation.particles import segment
from specwatch_models.simulation.feed import map_bytes, simulate_map
from specwatch_models.simulation.images import WHITE_HOLDER, Layout, scatter_particles, simulate_image
from tests.images import squares, write


@pytest.mark.parametrize("seed", range(6))
def test_touching_particles_are_counted_within_5_percent_whatever_the_holder_and_unit(seed):
    random = np.random.default_rng(seed)
    holder = WHITE_HOLDER * random.choice([0.04, 0.5, 1])
    image = simulate_image(str(random.choice(["cereal", "compound", "mineral"])), count=200, seed=seed, holder=holder)
    unit = ("reflectance", "percent_reflectance", "absorbance")[seed % 3]
    image = replace(image, y=convert_y(image.y, "reflectance", unit), y_unit=unit)
    assert len(segment(image)) == pytest.approx(200, rel=0.05)


def test_particles_with_one_spectrum_are_parted_by_their_outline():
    layout = scatter_particles(200, np.random.default_rng(0), radii=(3, 5))
    one_kind = replace(layout, centres=layout.centres[:1], owners=(layout.owners == 200).astype(int))
    assert len(segment(simulate_image(layout=one_kind))) == pytest.approx(200, rel=0.05)


def test_particles_lie_where_they_were_put():
    layout = scatter_particles(100, np.random.default_rng(1))
    found = segment(simulate_image(layout=layout))
    apart = np.linalg.norm(found.centres[:, None] - layout.centres, axis=2).min(axis=0)
    assert np.quantile(apart, 0.95) < 0.5
    assert found.areas.sum() == pytest.approx((layout.owners < 100).mean(axis=1).sum(), rel=0.15)


def test_strips_cut_no_particle_in_two(monkeypatch):
    image = simulate_image(layout=scatter_particles(150, np.random.default_rng(2), radii=(4, 9)))
    monkeypatch.setattr(module, "_THREADS", 1)
    whole = segment(image)
    monkeypatch.setattr(module, "_STRIP_PIXELS", 1000)
    assert len(segment(image)) == len(whole) == 150


@pytest.mark.parametrize("side", [2, 5])
def test_a_dense_layer_counts_by_its_particles(side):
    found = segment(simulate_image(layout=squares(15, side, 0)))
    assert found.is_layer
    assert len(found) == pytest.approx(225, rel=0.05)


def test_a_layer_that_changes_smoothly_counts_far_fewer_than_its_pixels():
    from scipy.ndimage import gaussian_filter

    image = simulate_image({"Wheat": 1}, layout=squares(80, 1, 0))
    smooth = gaussian_filter(image.y.reshape(80, 80, -1), (2, 2, 0)).reshape(image.y.shape)
    # The integral range of this blur is 7 pixels a side.
    assert 40 < len(segment(replace(image, y=smooth))) < 1.5 * 6400 / 7**2


@pytest.mark.parametrize("feed", ["cereal", "mineral"])
@pytest.mark.parametrize("size", [(13, 18), (50, 50)])
def test_a_grid_of_single_points_is_left_as_it_is(feed, size):
    grid = simulate_map(feed, columns=size[0], rows=size[1])
    assert segment(read_bytes(map_bytes(grid), "lot.fsm")[0]) is None


def test_single_pixels_on_a_holder_are_a_particle_each():
    owners = np.full((1600, 1), 1440)
    owners[np.random.default_rng(0).permutation(1600)[:1440], 0] = np.arange(1440)
    assert len(segment(simulate_image(layout=Layout(40, 40, np.zeros((1440, 2)), owners)))) == 1440


def test_the_real_maize_kernel_is_one_particle(shared_data):
    found = segment(read(shared_data / "images" / "corn-kernel-hyperspectral.hdr")[0])
    assert len(found) == 1
    assert (found.labels[15, 20], found.labels[0, 0]) == (0, -1)


def test_a_library_of_images_has_a_spectrum_for_each_particle_and_none_of_the_holder(tmp_path):
    for seed, name in enumerate(["Wheat", "Blood meal"]):
        write(tmp_path / name, simulate_image({name: 1}, count=60, seed=seed))
    library = load_library(tmp_path)
    assert np.unique(library.labels, return_counts=True)[1].tolist() == pytest.approx([60, 60], abs=3)
    assert library.of_maps
    assert library.y.mean(axis=1).min() > 0.2
