"""Python's garbage collector, set for a process that runs long and must answer quickly."""

import gc


def collect_in_short_pauses() -> None:
    """Call it once the libraries are loaded, and before any patient's data is: what exists by then is never freed.

    A command collects seldom, which is quickest, but then each pause lasts a quarter of a second.
    """
    gc.freeze()
    gc.set_threshold(10_000)
