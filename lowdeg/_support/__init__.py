"""Progress reporting, memory limits, interrupts and subclass checks."""

from lowdeg._support.array_types import Floats, Integers, Objects
from lowdeg._support.interrupts import exit_immediately_on_interrupt, raise_on_interrupt
from lowdeg._support.progress import Progress, report_progress, track_progress, track_stage
from lowdeg._support.subclassing import (
    InstanceDefault,
    get_package_name,
    is_built_in,
    is_overridden,
    is_user_module,
    reject_ignored_overrides,
)

__all__ = [
    "Floats",
    "InstanceDefault",
    "Integers",
    "Objects",
    "Progress",
    "exit_immediately_on_interrupt",
    "get_package_name",
    "is_built_in",
    "is_overridden",
    "is_user_module",
    "raise_on_interrupt",
    "reject_ignored_overrides",
    "report_progress",
    "track_progress",
    "track_stage",
]
