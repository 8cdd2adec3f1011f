"""Asking the daemon to judge old files again."""

from collections.abc import Sequence
from pathlib import Path

from specwatch.ledger.export import samples_of_verdicts
from specwatch.ledger.files import judged_files, update_file
from specwatch.ledger.folders import folder_paths
from specwatch.ledger.search import Search
from specwatch.ledger.store import Ledger
from specwatch_drivers.errors import SpecwatchError


def ask_to_judge_again(ledger: Ledger, places: Sequence[Path], search: Search) -> int:
    """Mark the files that lie in one of the places, if any are given, and of which a sample fits the search."""
    fitting = {sample.verdict_seq for sample in samples_of_verdicts(ledger, search)}
    resolved = {place.resolve() for place in places}
    unused, chosen = set(resolved), []
    for folder, root in folder_paths(ledger, watched_only=True).items():
        root = root.resolve()
        for path, seq, _ in judged_files(ledger, folder):
            export = root / path
            within = resolved.intersection((export, *export.parents))
            unused -= within
            if (within or not places) and seq in fitting and export.is_file():
                chosen.append((folder, path))
    if unused:
        raise SpecwatchError(f"The ledger has no verdict on {min(unused)}, or on any file in it.")
    # In parts, so that the daemon's own commits get in between.
    for start in range(0, len(chosen), 1000):
        with ledger.writing():
            for folder, path in chosen[start : start + 1000]:
                update_file(ledger, folder, path, again=True)
    return len(chosen)
