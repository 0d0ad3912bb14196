"""Folds do not depend on each other, so they run in processes of their own, one for each core."""

from collections.abc import Callable, Iterable

lazy from joblib import Parallel, cpu_count, delayed

from rules.progress import Progress

FEW_DAYS = 5_000  # are learned from in less time than a process takes to start
_MOST_DAYS_AT_ONCE = 2_000_000  # in all processes together; a million take the learner about 1.5 GB


def in_parallel[Result](
    jobs: Iterable[Callable[[], Result]], total: int, progress: Progress, days: int = 1, alone: bool = False
) -> list[Result]:
    """The results, in order. `days` is how many each job works on. If `alone`, all run in this process."""
    processes = 1 if alone else max(1, min(total, cpu_count(), _MOST_DAYS_AT_ONCE // max(1, days)))
    # No memory maps: they would write patients' values to temporary files.
    parallel = Parallel(n_jobs=processes, return_as="generator", max_nbytes=None, batch_size=1, pre_dispatch="n_jobs")
    progress(0, f"Part 1 of {total}")
    results = []
    for result in parallel(delayed(job)() for job in jobs):
        results.append(result)
        progress(len(results) / total, f"Part {min(len(results) + 1, total)} of {total}")
    return results
