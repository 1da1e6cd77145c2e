"""Parsing of the options that experiments share: the seed, the trial count, the workers, the test and the method."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from lowdeg._parallel import WORKER_OPTIONS, Scheduler, Workers
from lowdeg._parameters import Number, format_value, parse_choice, parse_exact_number, parse_integer
from lowdeg._support import Progress
from lowdeg.errors import LowdegError
from lowdeg.models.base import Model
from lowdeg.models.trials import Method, Test

type FilePath = str | os.PathLike[str]
type Params = Mapping[str, Number] | None

RUN_OPTIONS = ("trials", "seed", "checkpoint", "progress", *WORKER_OPTIONS)
MAX_TRIALS = 10**7
DEFAULT_ALGORITHM, _REDUCTION = "spectral", "reduction"


def parse_seed(seed: Number) -> int:
    return parse_integer(seed, "seed", at_most=2**128 - 1)


def parse_probability(value: Number, name: str) -> Fraction:
    if not isinstance(number := parse_exact_number(value, name), Fraction) or not 0 < number < 1:
        raise LowdegError(f"{name} must be a number between 0 and 1, such as 0.05 or 0.95, not {format_value(value)}")
    return number


@dataclass(frozen=True)
class RunOptions:
    """The validated options that every experiment takes."""

    trial_count: int
    seed: int
    workers: Workers
    checkpoint_path: Path | None
    progress: Progress | None

    @classmethod
    def parse(
        cls,
        trials: Number,
        seed: Number,
        jobs: Number,
        scheduler: Scheduler,
        checkpoint: FilePath | None,
        progress: Progress | None,
        min_trials: int = 1,
    ) -> RunOptions:
        if checkpoint is not None and not isinstance(checkpoint, (str, os.PathLike)):
            raise LowdegError(f"checkpoint must be the path of a file, not {format_value(checkpoint)}")
        if progress is not None and not callable(progress):
            raise LowdegError(f"progress must be a function of the completed fraction, not {format_value(progress)}")
        return cls(
            parse_integer(trials, "trials", at_least=min_trials, at_most=MAX_TRIALS),
            parse_seed(seed),
            Workers.parse(jobs, scheduler),
            None if checkpoint is None else Path(checkpoint).expanduser(),
            progress,
        )


def _find_algorithm[Algorithm](
    name: object, option: str, model: Model, algorithms: Mapping[str, Algorithm], *other_names: str
) -> Algorithm:
    """Return `algorithms[name]`. An error message names `option`, and lists `other_names` among the choices."""
    if not isinstance(name, str):
        raise LowdegError(f"{option} must be a name or a function of the data, not {format_value(name)}")
    if not algorithms:
        raise LowdegError(f"{model} has no {option}s by name; pass a function of the data as {option}=")
    return algorithms[parse_choice(name, option, [*algorithms, *other_names])]


def resolve_method(model: Model, method: str | Method) -> Method:
    return method if callable(method) else _find_algorithm(method, "method", model, model.methods())


def resolve_test(model: Model, test: str | Test, method: str | Method | None) -> Test:
    if isinstance(test, str) and test == _REDUCTION:
        return model.reduction(resolve_method(model, DEFAULT_ALGORITHM if method is None else method))
    if method is not None:
        raise LowdegError(f"method is used only by the test {_REDUCTION!r}; choose that test, or omit method")
    return test if callable(test) else _find_algorithm(test, "test", model, model.tests(), _REDUCTION)
