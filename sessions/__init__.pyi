from .settings import Settings as Settings
from .store import Store as Store
