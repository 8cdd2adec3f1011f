"""The supervisor's page of a real daemon, in a real browser."""

import json
import re
import socket
import urllib.request

import psutil
import pytest
from playwright.sync_api import expect

from specwatch.judging.export import Export
from specwatch.judging.judge import judge
from specwatch.judging.settings import JudgingSettings
from specwatch.ledger.alerts import alert_of_verdict
from specwatch.ledger.official_results import official_results_of
from specwatch.verdicts.evidence import UNLIKE
from specwatch.verdicts.pages.verdict_page import render_verdict
from tests.end_to_end.browsing import PASSWORD, add_user, addresses, check_layout, chromium, phone_at, sign_in, tab_to
from tests.end_to_end.lab import BANNED, BANNED_MAP, CLEAN, table_lines, troubles
from tests.end_to_end.receivers import HttpReceiver
from tests.end_to_end.running import RunningDaemon, has_ended, wait_for

PARTED_HEADINGS = """() => {
    const sheet = element => Math.floor(element.getClientRects()[0].x / 673);
    const parts = [...document.querySelectorAll("h2, svg[role=img]")];
    const plotAfter = at =>
        parts.slice(at + 1, parts[at].matches(".sample") ? at + 3 : at + 2).find(part => part.matches("svg"));
    return parts
        .filter((part, at) => part.matches("h2") && plotAfter(at) && sheet(plotAfter(at)) !== sheet(part))
        .map(heading => heading.textContent);
}"""


def page_process(daemon):
    return next(one for one in psutil.Process(daemon.process.pid).children() if "specwatch.web" in one.cmdline())


@pytest.fixture(scope="module")
def daemon(tmp_path_factory, feed_model_path):
    with HttpReceiver() as receiver:
        settings = {"alerts": {"remind_minutes": 0.005, "digest_after": 10_000}, "limits": {"workers": 1}}
        web = {"listen": "127.0.0.1:0"}
        with RunningDaemon(
            tmp_path_factory.mktemp("page"), feed_model_path, [receiver], web=web, **settings
        ) as running:
            running.receiver, running.url = receiver, running.wait_for(lambda: addresses(running))[0]
            add_user(running.config, "supervisor", "analyst")
            yield running
    assert PASSWORD not in running.log


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def phone(browser, daemon):
    with phone_at(browser, daemon.url) as page:
        sign_in(page, "supervisor")
        yield page


def test_a_supervisor_sees_an_alert_and_ends_its_reminders_by_keyboard(daemon, phone):
    def reminders(name):
        return [message for message in daemon.receiver.titled("Reminder") if name in message.title]

    phone.goto(daemon.url)
    daemon.drop("Lot <b>17.fsm", BANNED_MAP)
    alert = phone.get_by_role("link", name="DETECTED: Meat and bone meal in Lot <b>17")
    expect(alert).to_be_visible()
    expect(phone.get_by_role("heading", level=1)).to_contain_text(re.compile("alerts? needs? you"))
    daemon.wait_for(lambda: reminders("Lot <b>17"), "a reminder")

    tab_to(phone, alert)
    daemon.drop("other.sp", BANNED)
    expect(phone.get_by_role("link", name="in other")).to_be_visible()
    expect(alert).to_be_focused()
    phone.keyboard.press("Enter")
    expect(phone.get_by_role("img", name="Map of Lot <b>17.fsm")).to_be_visible()
    expect(phone.get_by_role("img", name="Measured spectra")).to_be_visible()
    tab_to(phone, phone.locator("#alert").get_by_label("Comment"))
    phone.keyboard.type("batch held\n")
    expect(phone.locator("#alert")).to_contain_text(re.compile("Acknowledged by supervisor at .*: batch held"))

    verdict_id = daemon.verdict("Lot <b>17.fsm")["id"]
    assert alert_of_verdict(daemon.ledger, verdict_id).comment == "batch held"
    # The other alert is the clock. One reminder may already have been on its way.
    counts = []
    for more in (1, 2):
        due = len(reminders("other")) + more
        daemon.wait_for(lambda due=due: len(reminders("other")) >= due, "the other alert's reminders")
        counts.append(len(reminders("Lot <b>17")))
    assert counts[0] == counts[1]

    tab_to(phone, phone.get_by_label("Banned material is in the sample", exact=True))
    phone.keyboard.press("Space")
    for field, text in (("Material", "meat and bone meal"), ("Comment", "PCR\n")):
        tab_to(phone, phone.locator("#official").get_by_label(field, exact=True))
        phone.keyboard.type(text)
    expect(phone.locator("#official")).to_contain_text("Holds Meat and bone meal")
    results = official_results_of(daemon.ledger, int(re.search(r"/samples/(\d+)", phone.url)[1]))
    assert [(one.who, one.comment) for one in results] == [("supervisor", "PCR")]


def test_every_page_fits_a_phone_and_labels_its_fields(daemon, phone):
    verdict = daemon.verdict(daemon.drop(f"{'Long_name_' * 12}.fsm", BANNED_MAP))
    model = f"models/{verdict['model']['sha256']}"
    for path in ("", "alerts", "history", "trends", "results", "models", model, f"verdicts/{verdict['id']}"):
        assert phone.goto(daemon.url + path).ok
        check_layout(phone)


def test_in_print_the_trends_keep_their_headings(daemon, phone):
    daemon.verdict(daemon.drop("trend.sp", CLEAN))
    phone.set_viewport_size({"width": 673, "height": 1000})
    phone.goto(f"{daemon.url}trends")
    phone.emulate_media(media="print")
    phone.locator("h1").evaluate("title => title.style.height = '400px'")
    assert (phone.locator("svg[role=img]").count(), parted_headings(phone)) == (1, [])


def test_a_row_of_a_table_is_found_acknowledged_and_corrected_as_itself(daemon, phone):
    for supplier in "AB":
        daemon.verdict(
            daemon.drop(f"Supplier {supplier}/day.csv", b"".join(table_lines("Wheat", "Blood meal", "Wheat")))
        )
    phone.goto(f"{daemon.url}history")
    phone.get_by_label("Sample or file").fill("S3")
    phone.get_by_role("button", name="Search").click()
    expect(phone.locator("tbody tr")).to_have_text([re.compile(rf"S3\s+not detected[\s\S]*Supplier {x}") for x in "BA"])

    phone.goto(f"{daemon.url}history?sample=Supplier+A")
    phone.get_by_label("Outcome").select_option("detected")
    phone.get_by_label("Official result").select_option(label="awaited")
    phone.get_by_role("button", name="Search").click()
    expect(phone.locator("tbody th")).to_have_text(["S2"])
    awaiting = phone.url
    phone.get_by_role("link", name="S2").click()
    for comment, button in (("held", "Acknowledge"), ("sent for PCR", "Add the comment")):
        phone.locator("#alert").get_by_label("Comment").fill(comment)
        phone.get_by_role("button", name=button).click()
        expect(phone.locator("#alert")).to_contain_text(comment)
    for result, material, shown in (("No banned", "", "No banned material."), ("Banned", "Blood meal", "Holds Blood")):
        phone.get_by_label(re.compile(rf"^\s*{result} material is in")).check()
        phone.get_by_label("Material", exact=True).fill(material)
        phone.get_by_role("button", name="Record").click()
        expect(phone.locator("#official b")).to_contain_text(shown)
    expect(phone.locator("#official del")).to_have_text("No banned material.")
    phone.goto(awaiting)
    expect(phone.get_by_text("No sample fits")).to_be_visible()
    phone.goto(f"{daemon.url}history?sample=Supplier&official=any")
    expect(phone.locator("tbody th")).to_have_text(["S2"])


def parted_headings(page):
    """Columns break as sheets do, and show where each part has gone."""
    parted = []
    for height in range(500, 1000, 25):
        style = f"columns: 673px; column-gap: 0; column-fill: auto; height: {height}px"
        page.locator("main").evaluate("(main, style) => main.style.cssText = style", style)
        parted += page.evaluate(PARTED_HEADINGS)
    return parted


def test_in_print_headings_stay_with_plots_labels_are_whole_and_unlike_points_are_pale(browser, feed_model):
    export = Export.of("lot.fsm", BANNED_MAP)
    judgement = judge([export], feed_model, JudgingSettings())
    [drawn] = judgement.evidence.samples
    picture = drawn.maps[0].model_copy(update={"cells": [UNLIKE, *drawn.maps[0].cells[1:]]})
    # The axis ends on a long, round number.
    x = [10_000 + 10_000 * step / (len(judgement.evidence.x) - 1) for step in range(len(judgement.evidence.x))]
    evidence = judgement.evidence.model_copy(update={"x": x, "samples": [drawn.model_copy(update={"maps": [picture]})]})
    page = browser.new_page(viewport={"width": 673, "height": 1000})
    page.set_content(render_verdict(judgement.verdicts[0], evidence))
    page.emulate_media(media="print")
    label = page.get_by_text("20000", exact=True).bounding_box()
    assert label["x"] + label["width"] <= 673
    colour = page.locator(".cells .unlike").evaluate("cell => getComputedStyle(cell).color")
    assert min(map(int, re.findall(r"\d+", colour))) > 180
    assert parted_headings(page) == []
    table = judge([Export.of("day.csv", b"".join(table_lines("Blood meal", "Wheat")))], feed_model, JudgingSettings())
    page.set_content(render_verdict(table.verdicts[0], table.evidence))
    assert parted_headings(page) == []
    page.close()


def test_a_stuck_page_delays_no_verdict_and_a_dead_one_says_so_and_returns(daemon, phone):
    phone.goto(daemon.url)
    process, parent = page_process(daemon), psutil.Process(daemon.process.pid)
    process.suspend()
    try:
        assert daemon.verdict(daemon.drop("meanwhile.sp", CLEAN))["outcome"] == "not_detected"
        # So that the page is not started again before the browser has missed it.
        parent.suspend()
        process.kill()
        expect(phone.get_by_text("No answer from specwatch")).to_be_visible()
    finally:
        parent.resume()
    expect(phone.get_by_text("you are signed out")).to_be_visible()
    expect(phone.get_by_text("No answer from specwatch")).to_be_hidden()
    phone.get_by_role("link", name="Sign in again").click()
    sign_in(phone, "supervisor")
    expect(phone.get_by_role("link", name="meanwhile")).to_be_visible()


def test_a_taken_port_is_trouble_but_judging_goes_on_and_the_page_ends_with_the_daemon(daemon):
    """It comes last, as it ends the daemon."""
    assert daemon.command("user", "remove", "supervisor").returncode == 0
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        daemon.settings["web"] = {"listen": port}
        daemon.write_config()
        daemon.reload()
        assert "cannot be served" in daemon.wait_for(lambda: troubles(daemon).get("page"))
        assert daemon.verdict(daemon.drop("unseen.sp", CLEAN))["outcome"] == "not_detected"
    url = f"http://127.0.0.1:{port}/"
    daemon.wait_for(lambda: url in addresses(daemon), "the page to take the port")
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"{url}api/v1/verdicts?sample=unseen") as answer:
        assert [verdict["file"]["name"] for verdict in json.load(answer)["verdicts"]] == ["unseen.sp"]
    process = page_process(daemon)
    assert not any("numpy" in region.path for region in process.memory_maps())
    daemon.kill()
    wait_for(lambda: has_ended(process), "the page to end")
