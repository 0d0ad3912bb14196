"""The one error that is meant for users."""

from collections.abc import Iterable
from difflib import get_close_matches


class Refusal(ValueError):
    """Input that cannot be used. The message names the cause and is shown as it is."""


class NeedsSetting(Refusal):
    """Files that a setting would make readable. A page shows `problem` beside its own control for `setting`."""

    def __init__(self, problem: str, setting: str, remedy: str) -> None:
        super().__init__(f"{problem} {remedy}")
        self.problem, self.setting = problem, setting


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests the nearest known name, with a leading space; empty if none is near."""
    spellings = {other.lower(): other for other in known}
    wanted = name.lower()
    # People leave out the prefix: "nausea" for "symptom_nausea".
    without_prefix = {key.partition("_")[2]: other for key, other in spellings.items() if "_" in key}
    spellings = without_prefix | spellings
    # They also shorten: "temp" for "temperature".
    longer = [key for key in spellings if key.startswith(wanted)] if len(wanted) >= 3 else []
    nearest = get_close_matches(wanted, spellings, n=1, cutoff=0.6) or longer
    return f" Did you mean {spellings[nearest[0]]}?" if nearest else ""
