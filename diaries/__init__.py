"""Files become one typed table of patient-days with labels."""

lazy from diaries.cohort import Cohort
lazy from diaries.days import Days
lazy from diaries.errors import Refusal
lazy from diaries.measures import Catalogue, Measure

__all__ = ["Catalogue", "Cohort", "Days", "Measure", "Refusal"]
