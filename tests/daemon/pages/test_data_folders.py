"""A request reads and writes nothing outside the folders that it is meant for."""

import sys
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

import pytest

from specwatch.config.data_folders import OutsideError, is_written_below
from specwatch.ledger.candidates import add_candidate
from specwatch.ledger.models import current_models
from specwatch.training.confinement import confined_library
from specwatch.web.forms import RECIPES
from specwatch_models.recipes.loading import recipe_names
from specwatch_models.store import load_model
from tests.daemon.pages.lab import export, spectra_of
from tests.end_to_end.running import drop
from tests.models.classification.libraries import make_library, quick_train
from tests.systems import ON_WINDOWS, linux_only

_listeners = []
sys.addaudithook(lambda event, arguments: _listeners and _listeners[0](event, arguments))


@contextmanager
def opened_paths():
    """Every file and folder that this process opens or lists."""
    paths = []
    _listeners.append(lambda event, given: event in ("open", "os.listdir", "os.scandir") and paths.append(given[0]))
    try:
        yield paths
    finally:
        _listeners.clear()


@pytest.fixture
def outside(office):
    """A folder whose name begins as the data folder's does."""
    drop(office.home / "secrets" / "mail", b"private words")
    drop(office.data / "library" / "wheat" / "1.csv", export(spectra_of("wheat")))
    return drop(office.home.with_name("lab-other") / "bone" / "private words.csv", export(spectra_of("bone"))).parents[
        1
    ]


def test_no_path_outside_is_listed_read_or_watched(office, outside):
    home, data, manager = office.home, office.data, office.manager
    paths = [outside, outside / "missing", home.parent, data / ".." / ".." / outside.name, "../lab-other", "data"]
    paths += [home / name for name in ("state", "state/models", "secrets", "secrets/mail", "specwatch.toml")]
    paths += [f"{data}\0", f"{data}/library.mat:x", f"{data}/../state"]
    if not ON_WINDOWS:
        for name, target in {"link": outside, "to state": home / "state", "to file": home / "secrets" / "mail"}.items():
            (data / name).symlink_to(target)
            paths += [data / name, data / name / "bone"]
    before = office.everything(), list(outside.rglob("*"))
    with opened_paths() as opened:
        for path in map(str, paths):
            responses = [manager.post("/settings/new-folder", {"path": path}, name="new")]
            responses += [manager.get("/settings/new-folder", path=path)]
            for task in ("train", "update", "validate"):
                responses += [manager.get(f"/library/{task}", folder="exports", path=path)]
                responses += [manager.post(f"/library/{task}", {"folder": "exports", "path": str(data)}, library=path)]
            assert all("not in a folder that the page may use" in one.text for one in responses), path
    assert {Path(path) for path in opened if str(home.parent) in str(path)} == {data}
    assert "own files" in manager.refusal("/settings/new-folder", {"path": str(home)}, name="new")
    assert (office.everything(), list(outside.rglob("*"))) == before
    listed = manager.read("/library/train", folder="exports") + manager.read("/settings/new-folder", path=str(data))
    assert "library/" in listed
    assert not [name for name in ("state/", "secrets", "specwatch.toml", "link", "to file") if name in listed]


@pytest.mark.parametrize(
    "path",
    [
        *(r"C:\Spectra", r"D:Spectra\a", r"\Spectra\a", r"D:\Spectra2", r"D:\Spectra\..\a", r"D:\Spectra\.. \a"),
        *(r"\\server\Spectra", "//server/Spectra", r"\\?\D:\Spectra", r"\\.\D:\Spectra", r"D:\Spectra\a.csv:stream"),
    ],
)
def test_windows_paths_are_refused_by_their_spelling_before_any_look(path):
    assert not is_written_below(PureWindowsPath(path), PureWindowsPath(r"D:\Spectra"))
    assert is_written_below(PureWindowsPath("d:/spectra/Line 1"), PureWindowsPath(r"D:\Spectra"))
    assert is_written_below(PureWindowsPath(r"\\PC\share\a"), PureWindowsPath(r"\\pc\share"))


def test_a_table_may_list_only_files_in_the_data_folders(office, outside):
    table, folders = office.data / "library" / "list.csv", office.site.data_folders
    private = outside / "bone" / "private words.csv"
    for listed in (private, "../../../lab-other/bone/private words.csv", r"..\..\secrets\mail", "../../specwatch.toml"):
        table.write_text(f"file,label\nwheat/1.csv,wheat\n{listed},bone\n")
        with opened_paths() as opened, pytest.raises(OutsideError, match=r"which list\.csv lists"):
            confined_library(str(table), folders)
        assert not [path for path in opened if "lab-other" in str(path) or "secrets" in str(path)]
    job = office.finished(office.manager.do("/library/train", {"folder": "exports"}, library=str(table)))
    assert "which list.csv lists, is not in a folder" in job.problem
    table.write_text("file,label\n../library/WHEAT/1.csv,wheat\n")
    assert confined_library(str(table), folders) == table


@linux_only("symbolic links")
@pytest.mark.parametrize("link", ["bone", "wheat/2.csv", "wheat/image.raw"])
def test_a_link_in_a_library_may_not_lead_outside(office, outside, link):
    library, folders = office.data / "library", office.site.data_folders
    (library / "wheat" / "up").symlink_to(library)
    assert confined_library(str(library), folders) == library
    (library / link).symlink_to(outside / "bone" / ("" if link == "bone" else "private words.csv"))
    (library / "wheat" / "image.hdr").write_text("ENVI\n")
    listed = {"bone": "BONE/private words.csv", "wheat/image.raw": "wheat/image.hdr"}.get(link, link)
    (office.data / "list.csv").write_text(f"file,label\nlibrary/{listed},bone\n")
    for path in (library, office.data / "list.csv"):
        with pytest.raises(OutsideError):
            confined_library(str(path), folders)


def test_no_name_of_a_recipe_model_or_job_is_a_path(office, outside):
    manager, query = office.manager, {"folder": "exports"}
    assert sorted(RECIPES) == recipe_names()
    assert "Recipe" in manager.refusal("/library/train", query, library=str(office.data), recipe=str(office.config))
    assert "no such model" in manager.refusal(
        "/library/validate", query | {"model": "../../x"}, library=str(office.data)
    )
    assert {manager.get(f"/{kind}/..%2F..%2Fsecrets").status_code for kind in ("models", "jobs", "static")} == {404}

    quick_train(make_library(samples=20, seed=3), banned=["bone"]).save(model := office.data / "new.model")
    add_candidate(office.ledger, "exports", "../../..\\C:x.model", model.read_bytes(), "root", "a test")
    replaces = current_models(office.ledger)["exports"].sha256
    manager.do(f"/models/{load_model(model).sha256}/approval", query, reason="a test", replaces=replaces)
    assert office.running.folders[0].model.resolve().parents[1] == office.home / "state" / "models"
