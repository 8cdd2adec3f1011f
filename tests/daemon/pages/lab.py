"""Small made-up exports, and a real ledger that is filled without a daemon."""

import hashlib
import html
import os
import re
import time
from dataclasses import replace

import numpy as np

from specwatch.alerts.router import AlertRouter
from specwatch.config.access import Access
from specwatch.config.folder import FolderConfig
from specwatch.judging.export import Export
from specwatch.judging.file_sets import Together
from specwatch.judging.judge import judge
from specwatch.judging.settings import JudgingSettings
from specwatch.ledger.alerts import open_alerts
from specwatch.ledger.files import known_file
from specwatch.ledger.folders import register_folders
from specwatch.ledger.models import keep_model
from specwatch.ledger.samples import search_samples
from specwatch.ledger.search import Search
from specwatch.ledger.status import write_liveness
from specwatch.ledger.store import Ledger, timestamp
from specwatch.service.controls import Controls
from specwatch.service.decisions import Decision, record_decision
from specwatch.web.app import create_app
from specwatch.web.ledger_client import LedgerClient, answer_to
from specwatch.web.site import Site
from specwatch.workers.examination import examine
from specwatch.workers.jobs import Job, Member
from specwatch_drivers.spectra import Spectra
from specwatch_drivers.writers.table import csv_bytes
from specwatch_models.store import load_model
from tests.end_to_end.running import drop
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
    name = "exports"

    def __init__(self, home, model, **access):
        self.folder, self.model = home / "exports", model
        self.folder.mkdir()
        self.ledger = Ledger(home, create=True)
        register_folders(self.ledger, {"exports": self.folder})
        keep_model(self.ledger, "exports", model.name, model, model.read_bytes())
        write_liveness(home, {})
        self.report("folder", "exports")
        self.access = Access()
        self.open(**access)

    def open(self, **access):
        ledger_client = LedgerClient(lambda request: answer_to(request, self.ledger, {"judging": self.judging}))
        self.client = create_app(Site(self.ledger, replace(self.access, **access), ledger_client)).test_client()

    def judging(self):
        return {self.name: "{}"}

    def report(self, kind, name, problem=None):
        self.ledger.change("INSERT OR REPLACE INTO health VALUES (?, ?, ?, ?)", (kind, name, problem, timestamp()))

    def add(self, name, data, **options):
        return self.add_set({name: data}, **options)[0]

    def add_set(self, files, *, control=None, caution=None, days_ago=0, together="repeats", **settings):
        """Record files as the daemon would, as one sample. Gives the verdicts' ids."""
        members, appended = [], False
        for path, data in files.items():
            export, known = self.folder / path, known_file(self.ledger, self.name, path)
            appended = (
                len(files) == 1 and export.exists() and data != (old := export.read_bytes()) and data.startswith(old)
            )
            if not export.exists() or export.read_bytes() != data:
                drop(export, data)
                os.utime(export, (time.time() - days_ago * 86400,) * 2)
            sha256 = hashlib.sha256(data).hexdigest() if len(files) > 1 else None
            members.append(Member(path, sha256, known and known.verdict_id))
        folder = FolderConfig(path=self.folder, model=self.model, name=self.name, control=control or ())
        job = Job(self.name, self.folder, tuple(members), None, JudgingSettings(**settings), caution=caution)
        job = replace(
            job, together=Together(together) if members[1:] else None, control=next(iter(folder.controls), None)
        )
        result = replace(examine(job, load_model(self.model), self.ledger.state, lambda _: None), appended=appended)
        decision = Decision(self.name, result, None, Controls(folder, self.ledger), None)
        with self.ledger.writing(durable=False):
            record_decision(self.ledger, AlertRouter(self.ledger), decision)
        return [entry.body["id"] for entry in result.entries.values()]

    def sample(self, name):
        """The latest of that name."""
        return next(row for row in search_samples(self.ledger, Search(name), 1000) if row.name == name)

    def open_alerts(self):
        return [alert.title for alert in reversed(open_alerts(self.ledger))]

    def read(self, path, **query):
        response = self.client.get(path, query_string=query)
        assert response.status_code == 200, response.text
        return words(response.text)

    def post(self, path, **form):
        return self.client.post(path, data=form, headers={"Origin": "http://localhost"})

    def record(self, verdict_id, result, **found):
        response = self.post(f"/verdicts/{verdict_id}/findings", who="supervisor", result=result, **found)
        assert response.status_code == 303, words(response.text)
        return self.ledger.value("SELECT max(seq) FROM findings")
