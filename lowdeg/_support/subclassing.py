"""Rules for users' subclasses of laws, priors, links and models."""

import inspect
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from lowdeg.errors import LowdegError


def is_built_in(cls: type) -> bool:
    return cls.__module__.startswith("lowdeg.")


def reject_ignored_overrides(cls: type, hooks: Iterable[str]) -> None:
    """Reject a subclass of a concrete built-in class that overrides one of `hooks`.

    It would inherit closed forms and bounds that hold for its parent only.
    """
    parent = next(filter(is_built_in, cls.__mro__))
    if parent is cls or inspect.isabstract(parent) or parent.__name__ == "Link":
        return
    for hook in hooks:
        if getattr(cls, hook, None) is not getattr(parent, hook, None):
            raise LowdegError(
                f"{cls.__name__} overrides {hook} but inherits the closed forms of {parent.__name__}; "
                "derive it from Law, Link or Prior, and delegate to the built-in class"
            )


class InstanceDefault:
    """The default of an optional attribute, hidden from the class so that a dataclass field may share its name."""

    def __init__(self, value: object) -> None:
        self._value = value

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None:
            raise AttributeError("this default exists only on instances")
        return self._value


def is_overridden(instance: object, hook: str, base: type) -> bool:
    """Return whether a subclass of `base` defines the method `hook`. A dataclass field of that name is no override."""
    method = getattr(type(instance), hook, None)
    return callable(method) and method is not getattr(base, hook)


_STDLIB_PATH = sysconfig.get_path("stdlib")


def get_package_name(module_name: str | None) -> str:
    return str(module_name).partition(".")[0]


def is_user_module(name: str | None) -> bool:
    """Return whether module `name` is outside lowdeg, the standard library and the installed packages."""
    if get_package_name(name) == "lowdeg":
        return False
    if name == "__main__" or not (file := getattr(sys.modules.get(name or ""), "__file__", None)):
        return get_package_name(name) not in sys.stdlib_module_names
    path = Path(file)
    return {"site-packages", "dist-packages"}.isdisjoint(path.parts) and not path.is_relative_to(_STDLIB_PATH)
