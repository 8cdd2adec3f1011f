"""How long jobs tell their caller where they are."""

from collections.abc import Callable

# (stage, done, total)
Progress = Callable[[str, int, int], None]


def silent(stage: str, done: int, total: int) -> None:
    """Report nothing."""
