"""Training, updating and validating as jobs, and approving what comes of them."""

from dataclasses import replace
from typing import Any

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from specwatch.ledger.actions import planned_folders
from specwatch.ledger.candidates import models_of
from specwatch.ledger.model_facts import ModelFacts, model_facts
from specwatch.ledger.models import current_models
from specwatch.training.orders import ModelRef, Order, Task
from specwatch.web.browsing import asked_listing
from specwatch.web.forms import ApprovalForm, ClassesForm, LibraryForm, names_or
from specwatch.web.jobs import Job, JobState
from specwatch.web.site import done, form_page, signed_in, site
from specwatch_drivers.errors import SpecwatchError

routes = Blueprint("training", __name__)


@routes.route("/library/<any(train, update, validate):task>", methods=["GET", "POST"])
def library(task: str) -> ResponseReturnValue:
    order, listing, form = _asked_order(Task(task)), asked_listing(with_files=True), LibraryForm()

    def submit() -> ResponseReturnValue:
        if not (chosen := request.form.get("library")):
            raise SpecwatchError("Choose this folder, or a table in it.")
        keys = {key: form[key].data for key in ("recipe", "label", "target", "x_unit", "y_unit") if form[key].data}
        path = str(site().data_folders.admit(chosen))
        return _start(replace(order, library=path, preview=order.task != Task.VALIDATE, **keys))

    return form_page("library.html", form, submit, order=order, listing=listing)


@routes.post("/results/update")
def learn_results() -> ResponseReturnValue:
    if not (results := request.form.getlist("finding", int)):
        abort(400, "Choose at least one result.")
    return _start(replace(_asked_order(Task.UPDATE), results=tuple(dict.fromkeys(results)), preview=True))


@routes.route("/jobs/<job_id>", methods=["GET", "POST"])
def job_page(job_id: str) -> ResponseReturnValue:
    job = _job(job_id)
    if job.state == JobState.DONE and job.order.preview:
        return _preview(job)
    if job.state == JobState.DONE and "sha256" in job.result:
        return redirect(url_for(".review", sha256=job.result["sha256"], folder=job.order.folder), 303)
    return render_template("job.html", job=job)


@routes.post("/jobs/<job_id>/cancellation")
def cancel(job_id: str) -> ResponseReturnValue:
    site().jobs.cancel(_job(job_id), signed_in())
    return redirect(url_for(".job_page", job_id=job_id), 303)


@routes.post("/models/<sha256>/comparison")
def compare(sha256: str) -> ResponseReturnValue:
    return _start(_asked_order(Task.COMPARE, sha256))


@routes.route("/models/<sha256>/approval", methods=["GET", "POST"])
def review(sha256: str) -> ResponseReturnValue:
    order, ledger = _asked_order(Task.COMPARE, sha256), site().ledger
    assert order.model is not None
    in_use, name = order.in_use.sha256 if order.in_use else None, order.model.name
    form = ApprovalForm(replaces=in_use)

    def submit() -> ResponseReturnValue:
        if planned := planned_folders(ledger).get(order.folder):
            # It may have become a link since it was chosen.
            site().data_folders.admit_for_watching(str(planned))
        about = {"folder": order.folder, "sha256": sha256, "replaces": form.replaces.data, "comment": form.reason.data}
        site().ledger_client.record("approve", **about)
        return done(f"{name} is approved for {order.folder}.", "models.index" if in_use else "settings.page")

    facts, present = model_facts(ledger, sha256), model_facts(ledger, in_use) if in_use else None
    return form_page(
        "review.html",
        form,
        submit,
        order=order,
        facts=facts,
        present=present,
        figures=[_figures(one) for one in ([present, facts] if present and in_use != sha256 else [facts])],
        dropped=[one for one in present.banned if facts.spelling_of(one) not in facts.banned] if present else [],
        notes=site().jobs.notes_on(sha256),
        comparison=site().jobs.comparison(order.folder, sha256, in_use, order.settings),
    )


def _figures(facts: ModelFacts) -> dict[str, object]:
    """A name such as "Wrong class, of 36 spectra" loses its count, so that both models' figures share a row."""
    return {name.partition(", of ")[0]: figure for name, figure in facts.validation.items()}


def _preview(job: Job) -> ResponseReturnValue:
    """The library as it was read, and the last choices before the task."""
    order, classes = job.order, list(job.result["classes"])
    earlier = order.model or order.in_use
    facts = model_facts(site().ledger, earlier.sha256) if earlier else None
    banned = [one for one in classes if facts and facts.spelling_of(one) in facts.banned]
    form = ClassesForm(banned=banned)
    form.banned.choices = classes
    form.background.choices = names_or("none", classes)

    def submit() -> ResponseReturnValue:
        if order.task == Task.TRAIN and classes and bool(form.banned.data) == form.identify_only.data:
            raise SpecwatchError("Either tick the banned classes, or say that the model is to ban nothing.")
        keys: dict[str, Any] = {"background": form.background.data or None, "unit": form.unit.data or None}
        # Another model may have come into use since the library was read.
        now = _order(order.task, order.folder, order.model.sha256 if order.model else None)
        keys |= {"in_use": now.in_use, "settings": now.settings, "banned": tuple(form.banned.data or ())}
        return _start(replace(order, preview=False, **keys))

    new = [one for one in classes if facts and order.model and facts.spelling_of(one) not in facts.classes]
    return form_page("preview.html", form, submit, job=job, order=order, library=job.result, banned=banned, new=new)


def _asked_order(task: Task, sha256: str | None = None) -> Order:
    return _order(task, request.args.get("folder", ""), sha256 or request.args.get("model"))


def _order(task: Task, folder: str, sha256: str | None) -> Order:
    """A request chooses among the folders and models on record, and names no file of the state."""
    ledger, judging = site().ledger, site().judging
    if folder not in judging and folder not in planned_folders(ledger):
        abort(404, "There is no such folder.")
    use, names = current_models(ledger).get(folder) if folder in judging else None, models_of(ledger, folder)
    in_use, model = ModelRef(use.sha256, use.name) if use else None, None
    if task != Task.TRAIN:
        sha256 = sha256 or (use.sha256 if use else "")
        model = ModelRef(sha256, names.get(sha256) or abort(404, "This folder has no such model."))
    memory_mb = site().ledger_client.ask("memory_mb")
    return Order(
        task, folder, judging.get(folder, "{}"), in_use, model, data_folders=site().data_folders, memory_mb=memory_mb
    )


def _start(order: Order) -> ResponseReturnValue:
    return redirect(url_for(".job_page", job_id=site().jobs.start(order, signed_in()).id), 303)


def _job(job_id: str) -> Job:
    gone = "This job is no longer known, as specwatch has restarted. A model that was finished is under Models."
    return site().jobs.find(job_id) or abort(404, gone)
