"""Results that last as long as the data that they were worked out from."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast
from weakref import WeakKeyDictionary


def kept_with_first[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `functools.cache`, but a result goes when the first argument does, so it must not refer to that.

    So nothing stays of a data version that was replaced, or of a patient who was erased. Results are shared.
    """
    results: WeakKeyDictionary[Any, dict[object, Any]] = WeakKeyDictionary()

    @wraps(function)
    def kept(owner: Any, *arguments: Any, **options: Any) -> Any:
        known, key = results.setdefault(owner, {}), (arguments, *options.items())
        if key not in known:
            known[key] = function(owner, *arguments, **options)
        return known[key]

    return cast(Function, kept)
