"""How `Study` is put together from its parts."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate

from workbench.notebook import shown
from workbench.study.core import Core


class Part[Kind]:
    """An attribute that gives a part. A part holds only the study's `Core`, so it is made anew for each use."""

    def __init__(self, kind: Callable[[Core], Kind]) -> None:
        self._kind = kind

    def __get__(self, study: Any, owner: type) -> Kind:
        if study is None:
            return self._kind  # type: ignore[return-value]  # so that help(Study.deciding) describes the part
        return self._kind(study.core)

    def offer[**Arguments, Result](
        self, method: Callable[Concatenate[Kind, Arguments], Result]
    ) -> Callable[Concatenate[Any, Arguments], Result]:
        """One of the part's methods as a method of the study, with a result that a notebook can show."""

        @wraps(method)
        def offered(study: Any, /, *arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
            return shown(method(self._kind(study.core), *arguments, **options), method.__name__)

        return offered
