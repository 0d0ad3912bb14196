"""How the alerts of a release in shadow differ from the live ones."""

import pandas as pd

from rules.monitoring.report import ActionChange, Shadow


def differences(live: pd.DataFrame, shadow: pd.DataFrame) -> pd.DataFrame:
    """Each patient-day that either alerted on, with the `live` and the `shadow` action, or "" for none.

    Both tables have `patient_id`, `date` and `action`. Of a day's several rows, the first counts.
    """
    actions = {
        name: alerts.drop_duplicates(["patient_id", "date"]).set_index(["patient_id", "date"])["action"]
        for name, alerts in (("live", live), ("shadow", shadow))
    }
    return pd.DataFrame(actions, dtype="str").fillna("").sort_index().reset_index()


def summarised(days: pd.DataFrame, release: int, content_hash: str) -> Shadow:
    """`days` is what `differences` gives."""
    changed = days[days["live"] != days["shadow"]]
    counts = changed.value_counts(["live", "shadow"])
    return Shadow(
        release=release,
        content_hash=content_hash,
        live_alerts=int((days["live"] != "").sum()),
        shadow_alerts=int((days["shadow"] != "").sum()),
        same=len(days) - len(changed),
        gained=int((changed["live"] == "").sum()),
        lost=int((changed["shadow"] == "").sum()),
        changes=[ActionChange(live=live, shadow=shadow, days=count) for (live, shadow), count in counts.items()],
    )
