"""Our packages have plain names, which a user's own file or another package may have too."""

from importlib.util import find_spec
from pathlib import Path


def name_clash() -> str:
    """What stands in the way of one of them, and what to do about it; empty if nothing does. Imports none of them."""
    for name in ("diaries", "rules", "sessions"):
        spec, ours = find_spec(name), Path(__file__).resolve().parents[1] / name / "__init__.py"
        if spec is None or spec.origin is None:
            return f"Rule Workbench's package {name} is missing. Install Rule Workbench again."
        if Path(spec.origin).resolve() != ours:
            return (
                f"{spec.origin} hides Rule Workbench's own package {name}. If that is yours, rename it. "
                "If pip installed it, give Rule Workbench a virtual environment of its own."
            )
        if f"lazy from {name}.".encode() not in ours.read_bytes():
            return (
                f"Another package named {name} was installed over Rule Workbench's, in {ours.parent}. "
                "Give Rule Workbench a virtual environment of its own."
            )
    return ""
