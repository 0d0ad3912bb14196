"""Work that takes a while, such as a round. It runs beside the pages, so leaving one cancels nothing."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

import streamlit as st

from diaries.errors import Refusal
from rules.progress import Progress
from workbench.app.desk import Desk, desk, sit_at
from workbench.app.session import study, tell

Work = Callable[[Progress], str]  # gives the words for its notice


@dataclass
class Job:
    name: str
    announced: bool = True  # on every page, with a notice at its end
    share: float = 0.0
    step: str = "Starting"
    outcome: tuple[str, str] = ("problem", "It failed. The app's terminal says why.")
    finished: threading.Event = field(default_factory=threading.Event)

    def run(self, work: Work, here: Desk) -> None:
        sit_at(here)
        try:
            self.outcome = "done", work(self._report)
        except Refusal as refusal:
            self.outcome = "problem", str(refusal)
        except Exception:
            logging.getLogger(__name__).exception("%s failed", self.name)
        finally:
            self.finished.set()

    def _report(self, done: float, step: str) -> None:
        self.share, self.step = min(done, 1.0), step


_jobs: dict[tuple[object, str], Job] = {}


def running(name: str) -> bool:
    return any(job.name == name for job in _unfinished())


def start(name: str, work: Work) -> None:
    """`name` is such as "The round". `work` runs in a thread: it must not draw."""
    if running(name):
        raise Refusal(f"{name} is already running.")
    job = _started(Job(name), work)
    desk().awaited.append(job)
    job.finished.wait(1)  # most are done by then, and need no progress bar


def collect_outcomes() -> None:
    here = desk()
    here.awaited += [job for job in _unfinished() if job.announced and job not in here.awaited]
    for job in [job for job in here.awaited if job.finished.is_set()]:
        here.awaited.remove(job)
        tell(*job.outcome)


def show_progress() -> None:
    """On every page, until the work is done."""
    if awaited := desk().awaited:
        _show_bars(awaited, "{} goes on if you leave this page. {}")


def show_until_done(name: str, work: Work) -> None:
    """For work that a page needs and nobody asked for: it starts or joins it, and only this page shows it."""
    job = _jobs[study().path, name] if running(name) else _started(Job(name, announced=False), work)
    _show_bars([job], "{} follows in a moment, and you can leave this page. {}")


@st.fragment(run_every=0.5)
def _show_bars(jobs: list[Job], words: str) -> None:
    for job in jobs:
        if job.finished.is_set():
            st.rerun()
        st.progress(job.share, words.format(job.name, job.step))


def _started(job: Job, work: Work) -> Job:
    _jobs[study().path, job.name] = job
    threading.Thread(target=job.run, args=(work, desk())).start()
    return job


def _unfinished() -> list[Job]:
    return [job for (path, _), job in list(_jobs.items()) if path == study().path and not job.finished.is_set()]
