"""Small made-up exports, and a real ledger that is filled without a daemon."""

import html
import re
from dataclasses import asdict, replace

import numpy as np

from specwatch.alerts.messages import verdict_alert
from specwatch.config.access import Access
from specwatch.judging.export import Export
from specwatch.judging.judge import judge
from specwatch.judging.settings import JudgingSettings
from specwatch.ledger.entries import make_entry
from specwatch.ledger.files import register_folders
from specwatch.ledger.models import keep_model
from specwatch.ledger.status import write_liveness
from specwatch.ledger.store import Ledger, timestamp
from specwatch.ledger.verdicts import add_verdict
from specwatch.web.app import create_app
from specwatch.web.ledger_client import LedgerClient, answer_to
from specwatch.web.site import Site
from specwatch_drivers.spectra import Spectra
from specwatch_drivers.writers.table import csv_bytes
from specwatch_models.store import load_model
from tests.models.classification.libraries import GRID, make_library

HOSTILE = "<img src=x onerror=alert(1)>\"'{{7*7}}"


def spectra_of(material, count=1, seed=1):
    return make_library((material,), samples=count, seed=seed).y


def export(y, **about):
    return csv_bytes([Spectra(GRID.x, np.asarray(y), "nm", "absorbance", **about)])


def wheat_map(planted=None, *, columns=12, rows=20, seed=1):
    """`planted` gives spectra by their point's number, which runs along x from the lowest y."""
    y = spectra_of("wheat", columns * rows, seed)
    for point, spectrum in (planted or {}).items():
        y[point] = spectrum
    point = np.arange(len(y))
    return export(y, positions=50.0 * np.column_stack([point % columns, point // columns]))


def contaminated_map(points=range(3, 120, 10), seed=1):
    return wheat_map(dict(zip(points, spectra_of("bone", len(points), seed), strict=True)), seed=seed)


def tray(materials):
    """A table of single spectra, by sample."""
    y = [spectra_of(material, seed=seed)[0] for seed, material in enumerate(materials.values(), 1)]
    return export(y, sample_ids=tuple(materials))


def judged(model, files, together="repeats", **settings):
    exports = [Export.of(name, data) for name, data in files.items()]
    return judge(exports, load_model(model), JudgingSettings(**settings), together)


def words(page):
    """What a reader sees."""
    page = re.sub(r"<(style|title)>.*?</\1>", "", page, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


class Lab:
    def __init__(self, home, model, **access):
        self.folder, self.model = home / "exports", model
        self.folder.mkdir()
        self.ledger = Ledger(home, create=True)
        register_folders(self.ledger, {"exports": self.folder})
        keep_model(self.ledger, "exports", model.name, model, model.read_bytes())
        write_liveness(home, {})
        self.report("folder", "exports")
        self.access = Access(judging={"exports": "{}"})
        self.open(**access)

    def open(self, **access):
        ledger_client = LedgerClient(lambda request: answer_to(request, self.ledger))
        self.client = create_app(Site(self.ledger, replace(self.access, **access), ledger_client)).test_client()

    def report(self, kind, name, problem=None):
        self.ledger.change("INSERT OR REPLACE INTO health VALUES (?, ?, ?, ?)", (kind, name, problem, timestamp()))

    def add(self, name, data, **options):
        return self.add_set({name: data}, **options)[0]

    def add_set(self, files, *, control=None, replaces=None, **options):
        """Judge files as one sample, and give the verdicts' ids."""
        judgement = judged(self.model, files, **options)
        alert = verdict_alert(judgement.verdicts[0], "exports", next(iter(files)))
        for (name, data), verdict in zip(files.items(), judgement.verdicts, strict=True):
            (self.folder / name).write_bytes(data)
            verdict = verdict.model_copy(update={"replaces": replaces})
            entry = make_entry(verdict, judgement.evidence, "exports", name, control)
            entry.body["alert_id"] = alert.id if alert.needs_ack and control != "passed" else None
            add_verdict(self.ledger, entry)
        if entry.body["alert_id"]:
            self.ledger.append("alert", asdict(alert))
        return [verdict.id for verdict in judgement.verdicts]

    def read(self, path, **query):
        response = self.client.get(path, query_string=query)
        assert response.status_code == 200, response.text
        return words(response.text)

    def post(self, path, **form):
        return self.client.post(path, data=form, headers={"Origin": "http://localhost"})

    def record(self, verdict_id, result, **found):
        response = self.post(f"/verdicts/{verdict_id}/findings", who="supervisor", result=result, **found)
        assert response.status_code == 303, words(response.text)
        return self.ledger.head()[0]
