"""Parameter domains as data. Constructors validate against them, and searches read them to find valid ranges."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from lowdeg._expressions import Count, Parameter, to_exact
from lowdeg._parameters.conversion import Number, parse_count, parse_integer, parse_real_parameter


class Constraint(NamedTuple):
    """The inequality `value` > 0 if `is_strict`, and `value` >= 0 otherwise."""

    value: Parameter
    is_strict: bool


@dataclass(frozen=True)
class Domain:
    """An interval of real numbers, or of integers. An end that is None is absent."""

    above: int | None = None
    at_least: int | None = None
    below: int | None = None
    at_most: int | None = None
    is_integer: bool = False

    def parse(self, value: Number, name: str) -> Parameter | Count:
        """Return `value` as an exact number in this domain. One with free names is checked when they are bound."""
        if not self.is_integer:
            return parse_real_parameter(
                value, name, above=self.above, at_least=self.at_least, below=self.below, at_most=self.at_most
            )
        count = parse_count(value, name, at_least=self.at_least)
        return parse_integer(count, name, at_most=self.at_most) if self.at_most and isinstance(count, int) else count

    def iterate_constraints(self, value: Parameter | Count) -> Iterator[Constraint]:
        """Yield the inequalities that hold exactly when `value` lies between the ends."""
        ends = (self.above, 1, True), (self.at_least, 1, False), (self.below, -1, True), (self.at_most, -1, False)
        for end, direction, is_strict in ends:
            if end is not None:
                yield Constraint(direction * (to_exact(value) - end), is_strict)


REAL, POSITIVE, NONNEGATIVE = Domain(), Domain(above=0), Domain(at_least=0)
PROBABILITY, POSITIVE_PROBABILITY = Domain(at_least=0, at_most=1), Domain(above=0, at_most=1)
POSITIVE_INTEGER = Domain(at_least=1, is_integer=True)
