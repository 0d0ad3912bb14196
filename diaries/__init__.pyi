from .catalogue import Catalogue as Catalogue
from .cohort import Cohort as Cohort
from .days import Days as Days
from .errors import Refusal as Refusal
