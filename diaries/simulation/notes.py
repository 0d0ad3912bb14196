"""Notes as patients type them: several words for one thing, negations and typos. Model-written."""

import numpy as np

from diaries.days import Numbers
from diaries.simulation import vocabulary

_COMPLAINTS = {
    "infection": ("Shivering all night", "Had the shivers", "Feel feverish", "Fever again", "Shivery and hot"),
    "gut": ("Can't keep anything down", "Vomited twice", "Vomiting after meals", "Dizzy when I stand up"),
    "lungs": ("Short of breath on the stairs", "Breathless even at rest", "Hard to breathe", "Breathing is heavy"),
    "pain": ("The painkillers don't help", "Pain kept me awake", "Took extra painkillers", "Very painful back"),
}
_DENIALS = ("No fever", "No fever today", "Not short of breath", "No vomiting", "No pain to speak of", "No shivering")
_TYPO_CHANCE = 0.12


def write_notes(troubles: dict[str, Numbers], talkative: Numbers, random: np.random.Generator) -> list[str | None]:
    """One note or none for each entry. `talkative` is each entry's chance of small talk."""
    sentences: list[list[str]] = [[] for _ in talkative]

    def say(chance: Numbers, choices: tuple[str, ...]) -> None:
        for entry in np.flatnonzero(random.random(len(chance)) < chance).tolist():
            sentence = choices[random.integers(len(choices))]
            sentences[entry].append(_mistyped(sentence, random) if random.random() < _TYPO_CHANCE else sentence)

    for name, complaints in _COMPLAINTS.items():
        say(0.002 + (0.25 + talkative) * (troubles[name] / 3).clip(0, 1) ** 2, complaints)
    say(0.3 * talkative * (sum(troubles.values()) < 1), _DENIALS)
    say(talkative, vocabulary.NOTE_ACTIVITIES)
    return [". ".join(note) + "." if note else None for note in sentences]


def _mistyped(sentence: str, random: np.random.Generator) -> str:
    """A letter is dropped, doubled or swapped with the next."""
    at = int(random.integers(1, len(sentence) - 1))
    letter, following = sentence[at], sentence[at + 1]
    slips = (following, letter + letter + following, following + letter)
    return sentence[:at] + slips[random.integers(len(slips))] + sentence[at + 2 :]
