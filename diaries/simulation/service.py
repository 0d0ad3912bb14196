"""What happens to a programme once it is in service: its files drift, and nurses judge its alerts. Model-written."""

from dataclasses import replace

import numpy as np
import pandas as pd

from diaries.simulation.programme import Programme

_COMMENTS = {
    True: ("Came in for fluids.", "Antibiotics started at home.", "Glad we called.", "Dose changed.", "", ""),
    False: ("Feels fine, ticked the wrong box.", "Usual after the infusion.", "Already better.", "", "", ""),
}


def with_other_unit(programme: Programme, item: str, factor: float, since: str) -> Programme:
    """The laboratory reports `item` in another unit from that day on, and tells nobody."""
    labs = programme.labs
    changed = (labs["item"] == item) & (labs["date"] >= since)
    return replace(programme, labs=labs.assign(value=labs["value"].mask(changed, (labs["value"] * factor).round(4))))


def nurses_feedback(programme: Programme, alerts: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """On most of the rules' alerts, by their `alert_id`. The higher a patient's true risk, the likelier "needed" is."""
    random = np.random.default_rng(seed)
    of_rules = alerts[alerts["rules"].str.contains(r"\d")]
    judged = of_rules.merge(programme.truth, on=["patient_id", "date"]).sample(frac=0.8, random_state=random)
    needed = random.random(len(judged)) < judged["risk"] / (judged["risk"] + 0.02)
    return pd.DataFrame(
        {
            "alert_id": judged["alert_id"],
            "done": np.where(needed, "called, and changed the care", "called"),
            "needed": np.where(needed, "yes", "no"),
            "comment": [random.choice(_COMMENTS[verdict]) for verdict in needed],
        }
    )
