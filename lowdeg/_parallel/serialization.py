"""Serialization of models, functions and results for worker processes."""

import io
import pickle
import sys
from contextlib import ExitStack, suppress
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle
from flint import arb

from lowdeg._support import is_user_module
from lowdeg.errors import LowdegError, truncate_text

_UNPICKLABLE = (pickle.PicklingError, TypeError, ValueError, RecursionError)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, registrations: ExitStack | None) -> None:
        super().__init__(file)
        self._registrations, self._seen_modules = registrations, set(cloudpickle.list_registry_pickle_by_value())

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, arb):
            # A user's class may hold balls, which have no pickle support.
            return arb, tuple(tuple(map(int, part.man_exp())) for part in (value.mid(), value.rad()))
        if self._registrations is not None and isinstance(value, (type, FunctionType, ModuleType)):
            name = value.__name__ if isinstance(value, ModuleType) else value.__module__
            module = sys.modules.get(name)
            if (
                name not in self._seen_modules
                and str(getattr(module, "__file__", "")).endswith(".py")
                and is_user_module(name)
            ):
                cloudpickle.register_pickle_by_value(module)
                self._registrations.callback(cloudpickle.unregister_pickle_by_value, module)
            self._seen_modules.add(name)
        return super().reducer_override(value)


def _pickle_value(value: object, registrations: ExitStack | None) -> bytes:
    _Pickler(file := io.BytesIO(), registrations).dump(value)
    return file.getvalue()


def serialize(value: object, include_user_modules: bool = False) -> bytes:
    """Pickle `value`. With `include_user_modules`, definitions in the user's modules are pickled by value if possible.

    Otherwise they are pickled by reference, and a worker must import those modules.
    """
    if include_user_modules:
        with suppress(*_UNPICKLABLE), ExitStack() as registrations:
            return _pickle_value(value, registrations)
    try:
        return _pickle_value(value, None)
    except _UNPICKLABLE as error:
        raise LowdegError(
            f"the model, test or method cannot be sent to a worker ({truncate_text(str(error))}); "
            "use jobs=1 and no scheduler"
        ) from None


def deserialize(data: bytes) -> Any:
    try:
        return pickle.loads(data)
    except (ImportError, AttributeError, OSError) as error:
        raise LowdegError(
            f"a worker cannot rebuild the model, test or method ({truncate_text(str(error), 120)}); "
            "install what it needs on every worker"
        ) from None
