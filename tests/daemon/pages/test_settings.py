"""Changing the configuration from the page."""

import logging
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import specwatch.config
from specwatch.alerts.mail_form import MailForm
from specwatch.alerts.urls import services_of
from specwatch.config.editing import Draft
from specwatch.config.loading import load_configuration
from specwatch.ledger.actions import planned_folders
from specwatch_drivers.errors import SpecwatchError
from tests.daemon.pages.lab import words
from tests.daemon.test_recipient_urls import authority, server_context  # noqa: F401
from tests.end_to_end.receivers import SmtpReceiver
from tests.systems import ON_WINDOWS, linux_only

MAIL_PASSWORD = "p&ss;w@rd/?#%41 +:x"
EXAMPLE = Path(specwatch.config.__file__).with_name("example.toml").read_text(encoding="utf-8")
INLINE = 'folder = [{path = "exports", model = "feed.model"}]  # all in one\nrecipient = []\n'
WITH_SECTIONS = EXAMPLE.replace("# [folder.maps]\n# pattern", "[folder.maps]\npattern")
WITH_SECTIONS = WITH_SECTIONS.replace("# subfolders = true", "repeats.count = 3")
INTERLEAVED = """\
[[folder]]
path = "exports"
model = "feed.model"
# one
[[recipient]]
name = "first"
secret = "first"
# two
[[folder]]
path = "other"
model = "feed.model"
# three
[web]
"""


def comments(text):
    return [line.partition("#")[2] for line in text.splitlines() if line.startswith("#")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", [EXAMPLE, EXAMPLE.replace("\n", "\r\n").rstrip(), INLINE, WITH_SECTIONS, INTERLEAVED])
def test_edits_keep_comments_line_endings_and_other_keys(tmp_path, text, encoding):
    (path := tmp_path / "specwatch.toml").write_bytes((text := f"# Labor für Futter\n{text}").encode(encoding))
    before, name = load_configuration(path), 'a "b" \\ [[c]] # é'

    def save(edit, *arguments):
        getattr(draft := Draft(path), edit)(*arguments)
        draft.save()
        saved = path.read_bytes().decode()
        # tomlkit gathers the sections of one kind, each with the comments that follow it.
        order = sorted if INTERLEAVED in text else list
        assert order(comments(saved)) == order(comments(text))
        assert ("\r\n" in saved) == ("\r\n" in text)
        return load_configuration(path)

    save("add", "recipient", {"name": name, "secret": "one"})
    save("add", "folder", {"name": "second", "path": "D:\\new\\table", "model": "m", "require_approval": True})
    changed = save("change", "folder", "exports", {"permitted": ["fish"], "lower_limit": None})
    assert changed.folders[0] == before.folders[0].model_copy(update={"permitted": ("fish",)})
    assert changed.recipients[-1].name == name
    save("remove", "recipient", name)
    left = save("remove", "folder", "exports")
    assert left == before.model_copy(update={"folders": changed.folders[1:]})


def test_a_draft_that_is_wrong_or_overtaken_is_not_saved(office):
    original, wrong, late = office.config.read_bytes(), Draft(office.config), Draft(office.config)
    wrong.change("folder", "exports", {"screening_level": 7})
    with pytest.raises(SpecwatchError, match="screening_level"):
        wrong.save()
    assert office.config.read_bytes() == original
    office.config.write_bytes(original + b"# by hand\n")
    with pytest.raises(SpecwatchError, match="changed meanwhile"):
        late.save()
    assert office.config.read_bytes().endswith(b"# by hand\n")


@linux_only("a limit on the size of files")
def test_a_full_disk_leaves_the_configuration_as_it_was(office):
    import resource

    draft, limits = Draft(office.config), resource.getrlimit(resource.RLIMIT_FSIZE)
    draft.change("folder", "exports", {"require_approval": True})
    resource.setrlimit(resource.RLIMIT_FSIZE, (office.config.stat().st_size + 5, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            draft.save()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert load_configuration(office.config) == draft.before


def test_a_folders_settings_are_checked_saved_and_recorded(office):
    manager, address = office.manager, ("/settings/folder", {"name": "exports"})
    form, before = {"screening_level": "0,5 %", "version": manager.version()}, office.everything()
    assert "nothing could be detected" in manager.refusal(*address, **form, permitted="bone")
    assert "between" in manager.refusal(*address, **form | {"screening_level": "80"})
    assert office.everything() == before

    office.config.write_text(office.config.read_text() + "# by hand\n")
    assert "changed meanwhile" in manager.refusal(*address, **form)
    manager.do(*address, **form | {"version": manager.version()}, require_approval="y", model="other", path="/")
    text = office.config.read_text()
    keys = {"path": "state/exports", "model": str(office.model), "screening_level": 0.005, "require_approval": True}
    assert tomllib.loads(text)["folder"] == [keys]
    assert all(comment in text for comment in ("# by hand", "# as on the instrument", "# About the page."))
    assert "exports: require_approval = True, screening_level = 0.005" in manager.read("/accounts/actions")
    assert 'value="0.5"' in manager.get(address[0], **address[1]).text


def test_a_broken_or_closed_file_is_explained_and_left_alone(office):
    office.config.write_text("[[folder]\n")
    assert "not valid TOML" in office.manager.read("/settings")
    assert "not valid TOML" in office.manager.refusal("/settings/folder/removal", {"name": "exports"})
    assert office.config.read_text() == "[[folder]\n"
    office.config.unlink()
    assert "may not change" in office.manager.read("/settings")


def test_a_chosen_folder_waits_for_its_model_and_overlaps_no_other(office):
    (inner := office.data / "line" / "old").mkdir(parents=True)
    original = office.config.read_bytes()
    office.manager.do("/settings/new-folder", {"path": str(inner.parent)}, name="line")
    assert "already watched" in office.manager.refusal("/settings/new-folder", {"path": str(inner)}, name="old")
    assert "called" in office.manager.refusal("/settings/new-folder", {"path": str(office.data)}, name="exports")
    office.open()
    manager = office.visitor("the manager")
    assert "line needs a model" in manager.read("/settings")
    manager.do("/settings/folder/removal", {"name": "line"})
    assert (planned_folders(office.ledger), office.config.read_bytes()) == ({}, original)
    assert list(inner.parent.iterdir()) == [inner]


def test_a_mail_password_is_used_and_never_shown_logged_or_recorded(office, authority, caplog):  # noqa: F811
    manager = office.manager
    caplog.set_level(logging.INFO)
    with SmtpReceiver(starttls=server_context(authority), password=MAIL_PASSWORD) as mail:
        form = {"name": "supervisor", "addresses": "One <a@example.org>; b+c@example.org", "sender": "s@example.org"}
        form |= {"server": f"127.0.0.1:{mail.port}", "encryption": "starttls", "login": "LAB\\me@example.org"}
        form |= {"password": MAIL_PASSWORD, "version": manager.version()}
        before, shown = office.everything(), []
        for change in (
            {"password": "w@rd/?# wrong"},
            {"encryption": "insecure"},
            {"version": "old"},
            {"server": "a/b"},
        ):
            shown.append(response := manager.post("/settings/recipient", **form | change))
            assert response.status_code == 400, words(response.text)
        assert office.everything() == before

        mail.messages.clear()
        manager.do("/settings/recipient", **form)
        assert [message.to for message in mail.messages] == [("a@example.org",), ("b+c@example.org",)]
        [first] = (office.home / "secrets").iterdir()
        assert ON_WINDOWS or first.stat().st_mode & 0o077 == 0
        again = form | {"addresses": "d@example.org", "version": manager.version()}
        assert "already" in manager.refusal("/settings/recipient", **again)
        manager.do("/settings/recipient", {"name": "supervisor"}, **again)
        manager.do("/settings/recipient/test", {"name": "supervisor"})
        assert [message.to for message in mail.messages[2:]] == [("d@example.org",)] * 2
        assert set(mail.logins) == {"TLS"}

    shown += [
        manager.get(path, name="supervisor") for path in ("/settings", "/settings/recipient", "/accounts/actions")
    ]
    assert "d@example.org" in shown[-1].text
    kept = [response.text for response in shown] + office.everything()[1] + [office.config.read_text()]
    kept += [record.getMessage() for record in caplog.records if record.name != "mail.log"]
    assert not [text for text in kept if "w@rd" in text or "w%40rd" in text]
    assert not first.exists()
    manager.do("/settings/recipient/removal", {"name": "supervisor"}, version=manager.version())
    assert not office.running.recipients
    assert not list((office.home / "secrets").iterdir())


typed = st.text(st.characters(min_codepoint=33, max_codepoint=126), min_size=1, max_size=20)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(login=typed | st.just("me@gmail.com"), password=typed)
def test_any_login_reaches_the_named_server_as_typed(login, password):
    form = MailForm("Mail.example.org:2525", "ssl", "s@example.org", "a@example.org", login, password)
    [service] = services_of(form.url()).values()
    assert (service.user, service.password) == (login, password)
    assert (service.smtp_host, service.port, service.secure_mode) == ("mail.example.org", 2525, "ssl")
