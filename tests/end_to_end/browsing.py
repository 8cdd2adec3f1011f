"""A real browser at a phone's width, and moving through a page by keyboard."""

import re
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.end_to_end.running import COMMAND

PASSWORD = "a pässword of my own"
QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]
PATIENCE_MS, WIDTH = 120_000, 360


@contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if path is None:
        pytest.skip("there is no Chromium on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@contextmanager
def phone_at(browser, url):
    page = browser.new_page(viewport={"width": WIDTH, "height": 740})
    page.set_default_timeout(PATIENCE_MS)
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
    page.goto(url)
    yield page
    page.close()
    assert faults == []


def addresses(daemon):
    return re.findall(r"page is at (\S+)", daemon.log)


def add_user(config, name, role):
    command = [*COMMAND, "user", "add", name, "--role", role, "--config", config]
    subprocess.run(command, input=f"{PASSWORD}\n".encode(), check=True)


def sign_in(page, name):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def tab_to(page, target):
    element = target.element_handle()
    for _ in range(60):
        if element.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"the keyboard does not reach {target}")


def check_layout(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= WIDTH, page.url
    fields = page.locator("input:not([type=hidden]), select")
    assert fields.evaluate_all("fields => fields.every(field => field.labels.length)"), page.url
