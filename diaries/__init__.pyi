from .cohort import Cohort as Cohort
from .days import Days as Days
from .errors import Refusal as Refusal
from .measures import Catalogue as Catalogue
from .measures import Measure as Measure
