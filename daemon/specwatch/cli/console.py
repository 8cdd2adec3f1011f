"""Results go to standard output; progress and errors to standard error. Users' text is never markup."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def printable(text: str) -> str:
    """Keep control characters in a file or sample name from steering the terminal."""
    return "".join(letter if letter.isprintable() or letter == "\n" else "?" for letter in text)


def show(text: str = "") -> None:
    print(printable(text), flush=True)


def show_note(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def show_error(text: str) -> None:
    show_note(f"Error: {text}")


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Give a function of (stage, done, total) that draws a bar, or a line a stage where no terminal listens."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    stages: dict[str, TaskID] = {}
    with Progress(*columns, TimeElapsedColumn(), console=console, disable=not console.is_terminal) as bars:

        def report(stage: str, done: int, total: int) -> None:
            if stage not in stages:
                stages[stage] = bars.add_task(printable(stage), total=total)
                if not console.is_terminal:
                    show_note(f"{stage}...")
            bars.update(stages[stage], completed=done, total=total)

        yield report
