"""A verdict made ready for the ledger. The workers do this, so that the daemon's one writer has little to do."""

import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from specwatch.ledger.continuity import sample_entries
from specwatch.ledger.samples import SampleEntry
from specwatch.verdicts.evidence import Evidence
from specwatch.verdicts.files import verdict_json
from specwatch.verdicts.pages.verdict_page import render_verdict
from specwatch.verdicts.verdict import Verdict


@dataclass(frozen=True)
class Entry:
    body: dict[str, Any]
    documents: dict[str, bytes]  # compressed, by the hash of the original
    json: bytes
    page: bytes
    samples: list[SampleEntry]


def make_entry(
    verdict: Verdict, evidence: Evidence, folder: str, path: str, fingerprints: Sequence[str | None] = ()
) -> Entry:
    contents = {
        "json": verdict_json(verdict),
        "evidence": evidence.model_dump_json().encode(),
        "page": render_verdict(verdict, evidence).encode(),
    }
    hashes = {name: hashlib.sha256(data).hexdigest() for name, data in contents.items()}
    gravest = next(iter(verdict.gravest_first()), None)
    body = {
        "id": verdict.id,
        "folder": folder,
        "path": path,
        "sha256": verdict.file.sha256,
        "outcome": verdict.outcome,
        "summary": verdict.summary,
        "model": verdict.model.name,
        "model_sha256": verdict.model.sha256,
        "simulated": verdict.simulated or verdict.model.simulated,
        "samples": len(verdict.samples),
        "sample_ids": [sample.sample_id for sample in verdict.samples],
        **{key: getattr(gravest, key, None) for key in ("sample_id", "label", "value", "distance")},
        "spectra": sum(sample.spectra for sample in verdict.samples),
        "banned_spectra": sum(sample.banned_spectra for sample in verdict.samples),
        "control": verdict.control,
        "replaces": verdict.replaces,
        **{f"{name}_sha256": digest for name, digest in hashes.items()},
    }
    documents = {hashes[name]: zlib.compress(contents[name], 1) for name in ("json", "evidence")}
    return Entry(body, documents, contents["json"], contents["page"], sample_entries(verdict, fingerprints))
