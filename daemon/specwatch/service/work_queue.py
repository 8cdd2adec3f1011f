"""The work of one folder, in order: what waits for its time, and what waits for a worker."""

import heapq
import itertools
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

# Files from this size on share a part of the workers.
LARGE_BYTES = 8_000_000


@dataclass(eq=False, slots=True)
class Work:
    size: int = 0
    modified: float = 0  # the oldest file goes first
    is_backlog: bool = False  # it gives way to all other work
    began: float = field(default_factory=time.monotonic)
    first_taken: float | None = None
    busy: bool = False  # with a worker, or on its way into the ledger
    dirty: bool = False  # something happened to it meanwhile
    crashes: int = 0
    due: float | None = None
    ticket: int | None = None  # its entries in the heaps count only while they carry this


class WorkQueue:
    def __init__(self) -> None:
        self._tickets = itertools.count()
        self._waiting: list[tuple[float, int, Work]] = []
        # By whether it is backlog, and whether it is large.
        self._ready: dict[tuple[bool, bool], list[tuple[float, int, Work]]] = defaultdict(list)

    def plan(self, work: Work, due: float) -> None:
        work.due, work.ticket = due, next(self._tickets)
        heapq.heappush(self._waiting, (due, work.ticket, work))

    def plan_by(self, work: Work, due: float) -> None:
        """No later than this."""
        # Planned anew in any case, since its place among the ready goes by its date, which may have changed.
        self.plan(work, due if work.due is None else min(due, work.due))

    def drop(self, work: Work) -> None:
        work.due = work.ticket = None

    def next_due(self) -> float | None:
        first = _first(self._waiting)
        return first.due if first else None

    def has_ready(self) -> bool:
        return any(_first(heap) for heap in self._ready.values())

    def advance(self) -> None:
        """What is due becomes ready."""
        now = time.monotonic()
        while _first(self._waiting) and self._waiting[0][0] <= now:
            _, ticket, work = heapq.heappop(self._waiting)
            heapq.heappush(self._ready[work.is_backlog, work.size >= LARGE_BYTES], (work.modified, ticket, work))

    def take(self, *, large_too: bool, may_start: Callable[[Work], bool]) -> Work | None:
        self.advance()
        heaps = [heap for (_, large), heap in self._ready.items() if (large_too or not large) and _first(heap)]
        for heap in sorted(heaps, key=lambda heap: (heap[0][2].is_backlog, *heap[0][:2])):
            if may_start(heap[0][2]):
                work = heapq.heappop(heap)[2]
                self.drop(work)
                work.busy, work.dirty = True, False
                work.first_taken = work.first_taken or time.monotonic()
                return work
        return None


def _first(heap: list[tuple[float, int, Work]]) -> Work | None:
    while heap and heap[0][1] != heap[0][2].ticket:
        heapq.heappop(heap)
    return heap[0][2] if heap else None
