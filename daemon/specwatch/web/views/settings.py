"""The three steps of setting up: an export folder, its model, and who is told."""

from typing import Any

from flask import Blueprint, abort, render_template, request
from flask.typing import ResponseReturnValue

from specwatch.alerts.mail_form import MailForm
from specwatch.ledger.actions import planned_folders
from specwatch.ledger.candidates import all_candidates
from specwatch.ledger.model_facts import model_facts
from specwatch.ledger.models import current_models
from specwatch.web.browsing import asked_listing
from specwatch.web.forms import FolderForm, NewFolderForm, RecipientForm, names_or
from specwatch.web.official import typed_number
from specwatch.web.site import done, form_page, site
from specwatch_drivers.errors import SpecwatchError

routes = Blueprint("settings", __name__, url_prefix="/settings")


@routes.get("")
def page() -> str:
    ledger = site().ledger
    return render_template(
        "settings.html",
        settings=_settings(),
        planned=planned_folders(ledger),
        models=current_models(ledger),
        candidates={one.folder: one for one in all_candidates(ledger)},
        job=site().jobs.running(),
    )


@routes.route("/new-folder", methods=["GET", "POST"])
def add_folder() -> ResponseReturnValue:
    listing = asked_listing(with_files=False)
    form = NewFolderForm(name=listing.path.name[:100] if listing.path else "")

    def submit() -> ResponseReturnValue:
        path = site().data_folders.admit_for_watching(str(listing.path))
        site().ledger_client.record("add_folder", name=form.name.data, path=str(path))
        return done(f"{form.name.data} is chosen. It is watched as soon as it has a model.", ".page")

    return form_page("new_folder.html", form, submit, listing=listing)


@routes.route("/folder", methods=["GET", "POST"])
def folder() -> ResponseReturnValue:
    settings, name, ledger = _settings(), request.args.get("name", ""), site().ledger
    keys, use = settings["folders"].get(name), current_models(ledger).get(name)
    if keys is None or use is None:
        abort(404, "No such folder is watched.")
    facts = model_facts(ledger, use.sha256)
    shown = {key: "" if keys[key] is None else f"{keys[key]:.12g}" for key in ("lower_limit", "upper_limit")}
    shown["screening_level"] = f"{100 * keys['screening_level']:.10g}"
    shown["expected_identity"] = facts.spelling_of(keys["expected_identity"] or "")
    permitted = [facts.spelling_of(one) for one in keys["permitted"]]
    form = FolderForm(
        version=settings["version"], require_approval=keys["require_approval"], permitted=permitted, **shown
    )
    form["permitted"].choices = list(dict.fromkeys(facts.banned + permitted))
    form.expected_identity.choices = names_or("any", facts.classes)

    def submit() -> ResponseReturnValue:
        wanted = {"require_approval": form.require_approval.data, **_keys_for(facts.kind, form)}
        site().ledger_client.record("change_folder", name=name, keys=wanted, version=form.version.data)
        return done(f"The settings of {name} are saved. Earlier verdicts stay as they are.", ".page")

    return form_page("folder.html", form, submit, name=name, path=keys["path"], kind=facts.kind)


@routes.post("/folder/removal")
def remove_folder() -> ResponseReturnValue:
    return _remove("remove_folder", "is not watched. Its files and its record stay")


@routes.route("/recipient", methods=["GET", "POST"])
def recipient() -> ResponseReturnValue:
    settings, name = _settings(), request.args.get("name", "")
    form = RecipientForm(
        version=settings["version"], name=name, addresses=", ".join(settings["recipients"].get(name, []))
    )

    def submit() -> ResponseReturnValue:
        if settings["problem"] or (form.name.data != name and form.name.data in settings["recipients"]):
            raise SpecwatchError(settings["problem"] or f"There is a recipient called {form.name.data} already.")
        if name and form.name.data != name:
            raise SpecwatchError("A recipient keeps its name. Add another, and remove this one.")
        fields = ("server", "encryption", "sender", "addresses", "login", "password")
        url = MailForm(**{key: form[key].data or "" for key in fields}).url()
        _send_test(form["name"].data, url, "Nothing is saved, as the test message was not delivered")
        about = {"name": form.name.data, "url": url, "version": form.version.data}
        site().ledger_client.record("set_recipient", **about)
        return done(f"{form.name.data} is saved. The mail server took the test message; see that it arrives.", ".page")

    return form_page("recipient.html", form, submit, name=name)


@routes.post("/recipient/test")
def test_recipient() -> ResponseReturnValue:
    name = request.args.get("name", "")
    _send_test(name, site().ledger_client.ask("recipient_url", name=name), "The test message was not delivered")
    return done(f"A test message was delivered to {name}.", ".page")


@routes.post("/recipient/removal")
def remove_recipient() -> ResponseReturnValue:
    return _remove("remove_recipient", "is told nothing from now on")


def _settings() -> dict[str, Any]:
    return dict(site().ledger_client.ask("settings"))


def _remove(kind: str, consequence: str) -> ResponseReturnValue:
    name = request.args.get("name", "")
    site().ledger_client.record(kind, name=name, version=request.form.get("version", ""))
    return done(f"{name} {consequence}.", ".page")


def _keys_for(kind: str, form: FolderForm) -> dict[str, Any]:
    if kind == "identification":
        return {"expected_identity": form.expected_identity.data or None}
    if kind == "quantitative":
        return {key: typed_number(form[key].data) if form[key].data else None for key in ("lower_limit", "upper_limit")}
    percent = typed_number(form["screening_level"].data.removesuffix("%"))
    if not 0.01 <= percent <= 50:
        raise SpecwatchError("The screening level lies between 0.01 and 50 %.")
    return {"screening_level": float(f"{percent / 100:.10g}"), "permitted": form.permitted.data or []}


def _send_test(name: str, url: str, failure: str) -> None:
    # Apprise is large, and most days the page does without it.
    from specwatch.alerts.channel import send_test
    from specwatch.config.alerting import Recipient

    if cause := send_test(Recipient.model_validate({"name": name, "url": url})):
        raise SpecwatchError(f"{failure}: {cause}")
