"""The options that specify a model and its parameter values."""

import os
import re
from dataclasses import dataclass
from typing import Annotated

from cyclopts import Group, Parameter

from lowdeg import laws, links, models, priors
from lowdeg._io.constructor_parser import Constructors, parse_description
from lowdeg._parameters import Number
from lowdeg.cli.axes import parse_axes
from lowdeg.errors import LowdegError, truncate_text
from lowdeg.laws import Law
from lowdeg.models import Model, PlantedDirection
from lowdeg.priors import Prior

CONSTRUCTORS: Constructors = {
    name: member
    for package in (laws, links, priors, models)
    for name in package.__all__
    if isinstance(member := getattr(package, name), type) and not getattr(member, "__abstractmethods__", None)
}
_PROBLEM_GROUP = Group("Problem", sort_key=0)
Header = Annotated[
    bool | None,
    Parameter(negative="--no-header", help="Whether a first row of numbers in an input file names the columns."),
]


def _is_file_argument(text: str) -> bool:
    """Whether `text` is a path. A constructor name or a call is not, unless it also ends in a file suffix."""
    return bool(re.search(r"\.[A-Za-z]+$", text) and not re.search(r"\)\.\w+$", text)) or (
        text.strip() not in CONSTRUCTORS and (os.path.exists(text) or ("/" in text and "(" not in text))
    )


def parse_law(text: str, header: bool | None = None) -> Law:
    return laws.read_law(text, header=header) if _is_file_argument(text) else parse_description(text, Law, CONSTRUCTORS)


def _parse_prior(text: str, header: bool | None) -> Prior:
    return (
        priors.read_prior(text, header=header)
        if _is_file_argument(text)
        else parse_description(text, Prior, CONSTRUCTORS)
    )


@Parameter(name="*", group=_PROBLEM_GROUP)
@dataclass(frozen=True, kw_only=True)
class Problem:
    mu: tuple[str, ...] = ()
    """A law such as 'SparseRademacher(rho)', or a file of samples, or of atoms and weights. It can be repeated."""
    prior: str | None = None
    """The prior on the direction, or a file of unit vectors; 'Sphere(d)' by default."""
    model: tuple[str, ...] = ()
    """A complete model, such as 'PlantedDirection(Rademacher(), Sphere(d), n)'. It can be repeated."""
    n: Annotated[str | None, Parameter(name="-n", allow_leading_hyphen=True)] = None
    """The number of rows."""
    d: Annotated[str | None, Parameter(name="-d", allow_leading_hyphen=True)] = None
    """The dimension."""
    degree: Annotated[str | None, Parameter(name=["--degree", "-D"], allow_leading_hyphen=True)] = None
    """The degree D."""
    settings: Annotated[tuple[str, ...], Parameter(name="--set")] = ()
    """NAME=VALUE for any free parameter. It can be repeated."""
    header: Header = None

    def build_models(self) -> dict[str, Model]:
        """Build each model, keyed by its argument text."""
        if not self.mu and not self.model:
            raise LowdegError("specify a law with --mu, such as --mu 'Rademacher()', or a complete model with --model")
        if self.prior is not None and not self.mu:
            raise LowdegError("--prior requires --mu; a --model includes its prior")
        prior = _parse_prior("Sphere(d)" if self.prior is None else self.prior, self.header)
        planted_models = {text: PlantedDirection(parse_law(text, self.header), prior, "n") for text in self.mu}
        return planted_models | {text: parse_description(text, Model, CONSTRUCTORS) for text in self.model}

    def build_model(self) -> Model:
        first, *others = self.build_models().values()
        if others:
            raise LowdegError("this command takes one model; lowdeg table compares several")
        return first

    def build_table_source(self) -> Model | dict[str, Model]:
        """Build the only model, or a dict of several, for which a table has a `model` column."""
        models = self.build_models()
        return models if len(models) > 1 else next(iter(models.values()))

    def parse_axes(self, needs_degree: bool = True) -> dict[str, list[Number]]:
        """Parse the values of each --set in order, then of -n, -d and -D."""
        pairs = []
        for setting in self.settings:
            name, equals, text = setting.partition("=")
            if not equals or not name.strip().isidentifier():
                raise LowdegError(f"--set takes NAME=VALUE, such as --set rho=0.1, not {truncate_text(setting)!r}")
            pairs.append((name.strip(), text))
        pairs += [(name, text) for name, text in (("n", self.n), ("d", self.d), ("D", self.degree)) if text is not None]
        texts: dict[str, str] = {}
        for name, text in pairs:
            if name in texts:
                raise LowdegError(f"{name} is given twice; list its values once, separated by commas")
            texts[name] = text
        axes = parse_axes(texts)
        if needs_degree and "D" not in axes:
            raise LowdegError("no value for the degree D; specify one with -D")
        return axes

    def parse_values(self, needs_degree: bool = True) -> dict[str, Number]:
        """Parse the parameters of a command that takes one value for each."""
        axes = self.parse_axes(needs_degree)
        for name, axis in axes.items():
            if len(axis) > 1:
                raise LowdegError(f"{name} has {len(axis)} values, but this command takes one; try lowdeg table")
        return {name: axis[0] for name, axis in axes.items()}

    def build_request(self) -> tuple[Model, Number, dict[str, Number]]:
        """Return the model, the degree D and the other parameter values."""
        model, values = self.build_model(), self.parse_values()
        return model, values.pop("D"), values


NO_PROBLEM = Problem()
