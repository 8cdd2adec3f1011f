"""Jobs that end badly leave nothing, and a model is used only as its folder allows."""

import shutil

import psutil
import pytest
from typer.testing import CliRunner

from specwatch.cli import app as command
from specwatch.ledger.candidates import all_approvals, all_candidates
from specwatch.ledger.models import current_models, model_copy
from specwatch.training.orders import work_folders
from specwatch_models.store import load_model
from tests.daemon.pages.lab import contaminated_map, tray, wheat_map
from tests.end_to_end.running import wait_for
from tests.models.classification.libraries import make_library, quick_train, write_table

FOLDER = {"folder": "exports"}


def in_use(office):
    return current_models(office.ledger)["exports"].sha256


def validating(office):
    table = write_table(office.data / "known.csv", make_library(seed=5))
    return office.manager.do("/library/validate", FOLDER, library=str(table))


@pytest.mark.parametrize("end", ["cancelled", "crashed"])
def test_a_job_that_ends_early_leaves_no_process_and_no_model(office, end):
    models, address = list(office.home.rglob("*.model")), validating(office)
    job = office.job(address)
    process = psutil.Process(wait_for(lambda: job.process).pid)
    process.suspend()
    (work_folders(office.ledger.state) / job.id / "new.model").write_bytes(b"half")
    assert "Cancel" in office.manager.read(address)
    assert "Another job is running" in office.manager.refusal(f"/models/{in_use(office)}/comparison", FOLDER)
    if end == "cancelled":
        office.manager.do(f"{address}/cancellation")
    else:
        process.kill()
    office.finished(address)
    assert ("the manager cancelled it" if end == "cancelled" else "without a result") in office.manager.read(address)
    assert ("Cancelled a job" if end == "cancelled" else "Had a job fail") in office.manager.read("/accounts/actions")
    assert not process.is_running()
    assert (list(office.home.rglob("*.model")), all_candidates(office.ledger)) == (models, [])


def test_a_validation_is_kept_with_its_model(office):
    address = validating(office)
    assert office.finished(address).state == "done"
    assert "Sensitivity" in office.manager.read(address)
    analyst = office.visitor("the analyst")
    assert "by the manager: screening.model on" in analyst.read(f"/models/{in_use(office)}")
    report = analyst.get(f"/models/{in_use(office)}/validations/1")
    assert in_use(office) in report.text
    assert report.headers["Content-Security-Policy"].startswith("sandbox")


@pytest.fixture
def replaced(office):
    """A folder that requires approval, whose model's file has been replaced by one that bans soya too."""
    own = shutil.copy(office.model, office.home / "feed.model")
    text = office.config.read_text().replace(f"'{office.model}'", "'feed.model'\nrequire_approval = true")
    office.config.write_text(text)
    office.reload()
    quick_train(make_library(samples=20, points=25, mapped=True, seed=2), banned=["bone", "soya"]).save(own)
    assert "requires approval" in office.reloaders["exports"].check(office.notices)
    return load_model(own).sha256


def test_a_replaced_file_is_a_candidate_until_a_manager_approves_it(office, replaced):
    manager, first, review = office.manager, in_use(office), f"/models/{replaced}/approval"
    office.add("tray.csv", tray({"A": "soya", "B": "wheat", "C": "bone"}))
    office.add_set({"lot.csv": wheat_map(), "lot_map2.csv": contaminated_map()}, together="maps")
    office.add("gone.csv", wheat_map(seed=2))
    (office.folder / "gone.csv").unlink()
    office.reload()
    assert in_use(office) == first != replaced
    assert "candidate" in manager.read("/models")

    job = office.finished(manager.do(f"/models/{replaced}/comparison", FOLDER))
    [change] = job.result["comparison"]["changes"]
    assert (change["sample"], change["before"]["outcome"], change["after"]["outcome"]) == (
        "A",
        "not_detected",
        "detected",
    )
    page = manager.read(review, **FOLDER)
    assert "1 of the last 4 samples would change outcome" in page
    assert "gone.csv is no longer in the folder" in page
    for sha256 in (first, replaced):
        name, limit = next(iter(load_model(model_copy(office.ledger, sha256)).validation.items()))
        assert name in page and str(limit) in page

    assert "Reason" in manager.refusal(review, FOLDER, reason="  ", replaces=first)
    assert "another model into use meanwhile" in manager.refusal(review, FOLDER, reason="Soya too", replaces="other")
    text = office.config.read_text()
    manager.do(review, FOLDER, reason="Soya too", replaces=first)
    assert (in_use(office), office.config.read_text()) == (replaced, text)
    assert "by the manager : Soya too" in office.visitor("the analyst").read(f"/models/{replaced}")

    assert "It does not ban soya" in manager.read(f"/models/{first}/approval", **FOLDER)
    manager.do(f"/models/{first}/approval", FOLDER, reason="Back", replaces=replaced)
    assert load_model(office.running.folders[0].model).sha256 == in_use(office) == first


def test_approving_the_model_in_use_does_not_let_it_come_back_later(office, replaced):
    first, own = in_use(office), office.home / "feed.model"
    stricter = own.read_bytes()
    shutil.copy(office.model, own)
    office.config.write_text(office.config.read_text().replace("require_approval = true", ""))
    office.manager.do(f"/models/{first}/approval", FOLDER, reason="For the record", replaces=first)
    for data in (stricter, office.model.read_bytes()):
        own.write_bytes(data)
        office.reload()
        assert in_use(office) == replaced


def test_a_failed_job_names_the_pages_fields(office):
    table = write_table(office.data / "known.csv", make_library())
    address = office.manager.do("/library/train", FOLDER, library=str(table), label="kind")
    office.finished(address)
    assert "Name the right one with “Column of classes”" in office.manager.read(address)


def test_the_command_gives_the_same_approval(office, replaced):
    arguments = ["approve", str(office.home / "feed.model"), "--by", "QM", "--config", str(office.config)]
    assert CliRunner().invoke(command, arguments).exit_code == 0
    assert office.reloaders["exports"].check(office.notices) is None
    assert in_use(office) == replaced
    assert "approved by QM command line" in office.manager.read("/models")


def test_a_model_that_does_not_fit_or_was_altered_is_not_approved(office, replaced):
    first, review = in_use(office), f"/models/{replaced}/approval"
    office.manager.do(review, FOLDER, reason="Soya too", replaces=first)
    form = {"screening_level": "2", "permitted": "bone", "require_approval": "y", "version": office.manager.version()}
    office.manager.do("/settings/folder", {"name": "exports"}, **form)
    text, back = office.config.read_text(), (f"/models/{first}/approval", FOLDER)
    assert "nothing could be detected" in office.manager.refusal(*back, reason="Back", replaces=replaced)
    shutil.copy(office.home / "feed.model", model_copy(office.ledger, first))
    assert "missing or altered" in office.manager.post(*back, reason="Back", replaces=replaced).text
    assert (office.config.read_text(), len(all_approvals(office.ledger))) == (text, 1)
