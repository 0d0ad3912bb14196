"""What people type into a number's field, read strictly and refused in the words on their screen."""

import re
from dataclasses import dataclass

from diaries.errors import Refusal
from workbench import typed


def written(value: float | None) -> str:
    return "" if value is None else f"{value:.15g}"


@dataclass(frozen=True)
class Number:
    label: str
    least: float | None = None
    most: float | None = None
    whole: bool = False
    optional: bool = False

    def read(self, entry: str | float | None) -> float | None:
        text = (entry if isinstance(entry, str) else written(entry)).strip()
        if not text and self.optional:
            return None
        if self.whole and re.fullmatch(r"[1-9]\d{0,2}([.,]\d{3})+", text):  # no count has three decimals
            text = re.sub(r"[.,]", "", text)
        try:
            value = typed.number(text) if text else None
        except Refusal as refusal:
            raise Refusal(f"{self.label}: {refusal}") from None
        if value is None or value != self.nearest(value) or (self.whole and value % 1):
            raise Refusal(f"{self.label} needs {self._wanted}" + (f", not “{text}”." if text else "."))
        return int(value) if self.whole else value

    def nearest(self, value: float) -> float:
        """Within the limits."""
        if self.least is not None and value < self.least:
            return self.least
        return self.most if self.most is not None and value > self.most else value

    @property
    def _wanted(self) -> str:
        noun = "a whole number" if self.whole else "a number"
        if self.least is None:
            return noun if self.most is None else f"{noun} up to {self.most:,.15g}"
        if self.most is None:
            return f"{noun} of {self.least:,.15g} or more"
        return f"{noun} from {self.least:,.15g} to {self.most:,.15g}"
