"""What is planted in a simulated cohort. Model-written; not clinical guidance."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Sign:
    """`drug` and `diagnosis` say when and whom a syndrome strikes; the others are what it does."""

    kind: Literal["symptom", "low wellbeing", "wellbeing drop", "note", "drug", "diagnosis"]
    name: str = ""
    level: int = 0  # a threshold; for a drug, the days after a dose

    @property
    def condition(self) -> str:
        return {
            "symptom": f"symptom_{self.name} >= {self.level}",
            "low wellbeing": f"wellbeing <= {self.level}",
            "wellbeing drop": f"change(wellbeing, 3) <= -{self.level}",
            "note": f'note has "{self.name}"',
            "drug": f"days(reported(drug_{self.name}), {self.level}) >= 1",
            "diagnosis": f'diagnosis has "{self.name}"',
        }[self.kind]


@dataclass(frozen=True)
class Syndrome:
    cause: str
    signs: tuple[Sign, ...]
    share: float = 1.0  # of the visits that have signs, relative to the other syndromes
    companions: tuple[str, ...] = ()  # symptoms that sometimes come along, mildly

    @property
    def rule(self) -> str:
        return " and ".join(sign.condition for sign in self.signs)


DEMO_SYNDROMES = (
    Syndrome(
        "infection",
        (Sign("symptom", "fever", 40), Sign("symptom", "chills", 30)),
        1.2,
        ("sore_throat", "muscle_pain", "burning_urination"),
    ),
    Syndrome(
        "drug side effect",
        (Sign("symptom", "vomiting", 40), Sign("symptom", "diarrhoea", 40)),
        1.0,
        ("nausea", "dizziness", "mouth_sores"),
    ),
    Syndrome(
        "lung", (Sign("note", "short of breath"), Sign("symptom", "cough", 40)), 1.0, ("breathlessness", "chest_pain")
    ),
    Syndrome(
        "heart",
        (Sign("symptom", "leg_swelling", 30), Sign("low wellbeing", level=45)),
        0.9,
        ("palpitations", "breathlessness"),
    ),
    Syndrome(
        "kidney", (Sign("drug", "cisplatin", 10), Sign("symptom", "low_urine_output", 30)), 0.4, ("nausea", "confusion")
    ),
)
