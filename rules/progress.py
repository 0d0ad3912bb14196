"""How long jobs say how far they are."""

from collections.abc import Callable

Progress = Callable[[float, str], None]  # the share that is done, and the present step


def no_progress(done: float, step: str) -> None:
    pass


def part_of(progress: Progress, start: float, stop: float) -> Progress:
    return lambda done, step: progress(start + done * (stop - start), step)
