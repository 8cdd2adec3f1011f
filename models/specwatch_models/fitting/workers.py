"""Spreading folds over processors with joblib. Inside `joblib.parallel_config`, its backend does the work."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed
from joblib.externals.loky import get_reusable_executor
from joblib.parallel import get_active_backend

from specwatch_models.progress import Progress

Result = TypeVar("Result")

# Fewer spectra than this, over all jobs, are done before worker processes would have started.
_WORTH_WORKERS = 25_000


def spread(
    work: Callable[..., Result], jobs: Sequence[tuple[Any, ...]], spectra: int, stage: str, progress: Progress
) -> Iterator[Result]:
    """`work(*job)` for each job, in order. `spectra` is about how many each job fits."""
    workers = get_active_backend()[1] or _own_workers(len(jobs), spectra)
    progress(stage, 0, len(jobs))
    parallel = Parallel(workers, return_as="generator", batch_size=1)
    for done, result in enumerate(parallel(delayed(work)(*job) for job in jobs), 1):
        progress(stage, done, len(jobs))
        yield result


def dismiss_workers(spectra: int) -> None:
    """Idle workers would keep their memory for minutes, which matters after a large library."""
    if spectra > _WORTH_WORKERS and get_active_backend()[1] is None:
        get_reusable_executor(reuse=True).shutdown()


def _own_workers(jobs: int, spectra: int) -> int | None:
    # A worker with no job would only take memory.
    return min(jobs, cpu_count()) if jobs * spectra > _WORTH_WORKERS else None
