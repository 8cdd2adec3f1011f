"""From an empty installation to a delivered alert, in a browser and by keyboard alone."""

import shutil
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

import psutil
import pytest
from playwright.sync_api import expect

from specwatch.ledger.actions import latest_actions
from specwatch.ledger.settings import settings_history
from tests.daemon.pages.lab import export, spectra_of
from tests.end_to_end.browsing import add_user, addresses, check_layout, chromium, phone_at, sign_in, tab_to
from tests.end_to_end.lab import alerts_on
from tests.end_to_end.receivers import SmtpReceiver
from tests.end_to_end.running import COMMAND, RunningDaemon, drop, has_ended, wait_for
from tests.systems import ON_WINDOWS


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@contextmanager
def empty_installation(home, browser):
    """What an installer leaves: a page, a data folder and one manager."""
    daemon = RunningDaemon(home, None)
    daemon.config.unlink()
    subprocess.run([*COMMAND, "init", home, "--page"], check=True)
    add_user(daemon.config, "quality manager", "manager")
    daemon.arguments, daemon.folder = [*daemon.arguments, "--listen", "0"], home / "data" / "exports"
    comments = [line for line in daemon.config.read_text().splitlines() if "#" in line]
    with SmtpReceiver() as mail, daemon, phone_at(browser, daemon.wait_for(lambda: addresses(daemon))[0]) as page:
        check_layout(page)
        sign_in(page, "Quality Manager")
        yield SimpleNamespace(daemon=daemon, mail=mail, page=page, data=home / "data")
    assert [line for line in daemon.config.read_text().splitlines() if "#" in line] == comments
    assert daemon.command("verify").returncode == 0


def press(page, name, role="button"):
    target = page.get_by_role("main").get_by_role(role, name=name).first
    target.wait_for()
    check_layout(page)
    tab_to(page, page.get_by_role("radio").first if role == "radio" else target)
    for _ in range(5 * (role == "radio")):
        if not target.evaluate("element => element === document.activeElement"):
            page.keyboard.press("ArrowDown")
    if role in ("checkbox", "radio"):
        page.keyboard.press("Space")
        return
    with page.expect_navigation():
        page.keyboard.press("Enter")


def follow(page, *links):
    for link in links:
        press(page, link, "link")


def fill(page, **fields):
    for label, text in fields.items():
        tab_to(page, page.get_by_label(label.replace("_", " ")).first)
        page.keyboard.type(text)


def says(page, text):
    expect(page.get_by_role("main")).to_contain_text(text)


def go(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name, exact=True).click()
    page.wait_for_load_state()


def set_up(lab, library, choice, holds, banned):
    page = lab.page
    says(page, "You are at step 1")
    follow(page, "Choose the export folder", "exports/")
    press(page, "Use this folder")

    follow(page, "Train on a library", f"{library}/")
    press(page, choice, "radio")
    press(page, "Read it")
    says(page, holds)
    for name in banned:
        press(page, name, "checkbox")
    press(page, "Train")
    says(page, "Approval")
    assert not lab.daemon.ledger.value("SELECT count(*) FROM models")
    fill(page, Reason="The first model")
    press(page, "Approve and use it")

    says(page, "You are at step 3")
    follow(page, "Add a recipient")
    fill(page, Name="supervisor", Send_to="supervisor@example.org", Send_from="specwatch@example.org")
    fill(page, Mail_server=f"127.0.0.1:{lab.mail.port}", Encryption="None")
    press(page, "Send a test message and save")
    says(page, "supervisor is saved")
    assert len(lab.mail.titled("Test alert")) == 1


def test_on_real_fibres(shared_data, tmp_path, browser):
    with empty_installation(tmp_path, browser) as lab:
        shutil.copytree(shared_data / "fibres", lab.data / "fibres")
        set_up(lab, "fibres", "library.csv", "117 spectra", ("alpaca", "silk", "wool"))
        for name in ("Nylon - 6.csv", "Wool - 2.csv"):
            shutil.copyfile(shared_data / "fibres" / "incoming" / name, lab.daemon.folder / name)
        [alert] = lab.daemon.wait_for(lambda: lab.mail.titled("DETECTED"), "the alert")
        assert "Wool - 2" in alert.title
        assert lab.daemon.verdict("Nylon - 6.csv")["outcome"] == "not_detected"


def test_on_simulated_spectra_and_on_to_an_update_and_back(tmp_path, browser):
    with empty_installation(tmp_path, browser) as lab:
        page, daemon = lab.page, lab.daemon
        for material in ("wheat", "soya", "bone"):
            for number, y in enumerate(spectra_of(material, 12, seed=len(material))):
                drop(lab.data / "simulated" / material / f"{number}.csv", export([y]))
        # It is judged before there is a recipient, and its alert must wait for one.
        daemon.drop("lot 1.csv", export(spectra_of("bone", seed=40)))
        set_up(lab, "simulated", "This folder", "3 classes, 36 samples, 36 spectra", ["bone"])
        [alert] = daemon.wait_for(lambda: lab.mail.titled("DETECTED"), "the alert")
        assert "lot 1" in alert.title

        strange = [daemon.drop(f"barley {seed}.csv", export(spectra_of("barley", seed=seed))) for seed in range(50, 58)]
        assert {daemon.verdict(path)["outcome"] for path in strange} == {"inconclusive"}
        for path in strange[:-1]:
            page.goto(f"{addresses(daemon)[0]}verdicts/{daemon.verdict(path)['id']}")
            page.get_by_label("one known material").check()
            page.get_by_label("Material", exact=True).fill("barley")
            page.get_by_role("button", name="Record").click()
            says(page, "Recorded by quality manager")
        go(page, "Results")
        for box in page.get_by_role("checkbox").all():
            box.check()
        press(page, "Update the model")
        says(page, "1 class, 7 samples")
        press(page, "Update exports-1.model")
        says(page, "of the last 9 samples would change outcome")
        expect(page.get_by_role("row", name="barley 50")).to_contain_text("not detected", ignore_case=True)
        fill(page, Reason="It knows barley")
        press(page, "Approve and use it")
        says(page, "exports-2.model is approved")
        assert alerts_on(daemon, "Approved by quality manager. It knows barley") == ["change"]
        assert (
            daemon.verdict(daemon.drop("lot 2.csv", export(spectra_of("wheat"))))["model"]["name"] == "exports-2.model"
        )

        press(page, "Go back to it")
        says(page, "would change outcome")
        fill(page, Reason="Too few samples")
        press(page, "Approve and use it")
        assert (
            daemon.verdict(daemon.drop("lot 3.csv", export(spectra_of("soya"))))["model"]["name"] == "exports-1.model"
        )
        follow(page, "exports-1.model")
        says(page, "by quality manager: Too few samples")
        check_layout(page)

        assert [row.signed_in for row in latest_actions(daemon.ledger, 100)][:-1] == [True] * 9
        assert {row.who for row in settings_history(daemon.ledger)[:-1]} == {"quality manager"}
        assert len(addresses(daemon)) == 1

        cut_a_job_short(lab)


def cut_a_job_short(lab):
    page, daemon = lab.page, lab.daemon
    go(page, "Models")
    follow(page, "Validate", "simulated/")
    press(page, "Validate")
    family = psutil.Process(daemon.process.pid)
    [job] = daemon.wait_for(
        lambda: [one for one in family.children(True) if "specwatch.training" in one.cmdline()][-1:]
    )
    # Once it has lowered its priority it has also bound its life to the page's.
    daemon.wait_for(lambda: job.nice() == (psutil.IDLE_PRIORITY_CLASS if ON_WINDOWS else 19))
    job.suspend()
    check_layout(page)
    assert daemon.verdict(daemon.drop("lot 4.csv", export(spectra_of("bone", seed=41))))["outcome"] == "detected"
    daemon.kill()
    wait_for(lambda: has_ended(job), "the job to end")
    assert list((daemon.state / "jobs").iterdir())
    daemon.start()
    daemon.wait_for(lambda: addresses(daemon)[1:])
    assert not (daemon.state / "jobs").exists()
