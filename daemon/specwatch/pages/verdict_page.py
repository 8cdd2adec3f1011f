"""The verdict as one self-contained page."""

from html import escape

from specwatch.verdicts.evidence import Evidence
from specwatch.verdicts.verdict import Verdict


def render_verdict(verdict: Verdict, evidence: Evidence) -> str:
    return f'<!doctype html><meta charset="utf-8"><h1>{verdict.outcome}</h1><p>{escape(verdict.summary)}</p>'
