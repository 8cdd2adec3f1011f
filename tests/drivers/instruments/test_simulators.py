import numpy as np
import pytest

from specwatch_drivers.instruments import errors
from specwatch_drivers.instruments.measuring import measure_blank, measure_sample
from specwatch_drivers.instruments.saving import save_measurement
from specwatch_drivers.instruments.simulators.simulator import contents_of_file
from specwatch_drivers.instruments.simulators.terminal import SIMULATORS, on_a_port, on_a_socket
from specwatch_drivers.instruments.sweep import Sweep
from specwatch_drivers.reading import read
from tests.drivers.instruments.bench import DRIVERS, JENWAY, UV1600, UVMINI, connected, dye
from tests.systems import linux_only

SWEEP = Sweep(400, 420, 2)


@pytest.mark.parametrize(
    ("name", "fault", "serve"),
    [
        *((name, None, on_a_port) for name in DRIVERS),
        (UVMINI, "swapped-modes", on_a_port),
        (UV1600, "swapped-modes", on_a_port),
        (UVMINI, None, on_a_socket),
    ],
)
def test_what_is_in_the_holder_reaches_the_file_marked_simulated(name, fault, serve, tmp_path):
    simulator = SIMULATORS[name](lambda nm: np.full_like(nm, 0.04), fault)
    with connected(name, simulator.answer, serve=serve) as instrument:
        blank = measure_blank(instrument, SWEEP)
        simulator.holder = lambda nm: 0.04 + dye(nm)
        measured = measure_sample(instrument, SWEEP, "Rosé 7", 2, blank)
    (spectra,) = read(save_measurement(measured, tmp_path))
    np.testing.assert_allclose(spectra.y, [dye(spectra.x)] * 2, atol=0.004)
    assert (spectra.x_unit, spectra.y_unit, spectra.repeats) == ("nm", "absorbance", True)
    assert spectra.sample_ids == ("Rosé 7",) * 2
    assert spectra.origin.simulated
    assert spectra.origin.instrument == f"{instrument.title} (simulated)"
    assert spectra.origin.measured_at == measured.origin.measured_at


@pytest.mark.parametrize("level", [0, 0.3, 1.5, 2.5, 3.5])
@pytest.mark.parametrize("fault", [None, "swapped-modes"])
def test_without_a_blank_absorbance_is_found_at_any_darkness(level, fault):
    with connected(UVMINI, SIMULATORS[UVMINI](lambda nm: np.full_like(nm, level), fault).answer) as instrument:
        np.testing.assert_allclose(measure_sample(instrument, SWEEP, "s").y, level, atol=0.003)


def test_a_real_blank_is_not_used_on_a_simulator():
    with connected(JENWAY, SIMULATORS[JENWAY]().answer) as instrument:
        blank = measure_blank(instrument, SWEEP).model_copy(update={"simulated": False})
        with pytest.raises(errors.BlankError, match="only one is simulated"):
            measure_sample(instrument, SWEEP, "s", 1, blank)


def test_an_export_can_fill_the_holder(tmp_path):
    path = tmp_path / "dye.csv"
    path.write_text("nm,%T\n" + "".join(f"{nm},{10 if nm < 410 else 1}\n" for nm in range(420, 399, -1)))
    np.testing.assert_allclose(contents_of_file(path)(np.array([400.0, 420.0])), [1, 2])


@linux_only("a pseudo-terminal")
def test_a_link_replaces_only_a_dead_simulators(tmp_path):
    link = tmp_path / "port"
    link.symlink_to("/dev/pts/999999")
    with on_a_port(bytes, link), pytest.raises(errors.RequestError, match="exists already"), on_a_port(bytes, link):
        pass
    assert not link.is_symlink()
    link.write_text("notes")
    with pytest.raises(errors.RequestError, match="exists already"), on_a_port(bytes, link):
        pass
    assert link.read_text() == "notes"
