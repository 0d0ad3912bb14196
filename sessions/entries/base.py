"""What every kind of entry has."""

from abc import abstractmethod

from diaries.model import Model


class Body(Model):
    """What happened. Who did it, when and why is in the `Entry` around it."""

    kind: str  # each subclass narrows this to the names that it is stored under

    @abstractmethod
    def summary(self) -> str:
        """One line for the log."""


class Personal(Model):
    """Something about one patient."""

    patient: str


ERASED = "About a patient who has since been erased"


class AboutPatient(Body):
    """An entry whose case is kept outside the hash chain, so that it can be erased."""

    case: Personal | None  # subclasses narrow it; None once the patient is erased
