"""A model as a function of one parameter: its valid intervals, and whether its excess is monotone.

The declared constraints of the model delimit the valid intervals. Where a constraint is rational in the parameter, its
roots give the endpoints and its sign rejects a point. If there can be checks that are not declared or cannot be
solved, the model is also built at the remaining points, and an endpoint of those checks is found by bisection.
"""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import groupby, pairwise
from typing import Any

from flint import fmpq, fmpq_poly

from lowdeg._engines.planner import can_bound_ranges
from lowdeg._expressions import (
    Expression,
    Parameter,
    approximate,
    compute_floor,
    compute_sign,
    get_free_names,
    list_nodes,
    make_symbol,
    to_exact,
)
from lowdeg._expressions.monotonicity import combine_directions, prove_direction
from lowdeg._numeric import estimate_log, use_precision
from lowdeg._numeric.bracketing import DecimalGrid, convert_to_fraction
from lowdeg._parameters import (
    Number,
    format_value,
    is_collection,
    parse_binding,
    parse_exact_number,
    resolve_bindings,
    sort_by_dependency,
    substitute_parameter,
)
from lowdeg._rings import RationalFunctionRing
from lowdeg.errors import LowdegError, suggest_name
from lowdeg.laws.base import Law
from lowdeg.models.base import Model
from lowdeg.queries.requests import (
    MAX_DEGREE,
    MAX_ENCLOSED_DEGREE,
    build_family_series,
    is_fully_declared,
    iterate_descriptions,
    parse_degree,
)
from lowdeg.series.base import Degree, require_moments

_POWERS_OF_TEN = [Fraction(10) ** e for e in (2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 25, 30, 40, 60, 100, 300, 1000)]
_HUNDREDTHS = (3, 10, 20, 30, 40, 50, 60, 70, 80, 90, 100, 120, 150, 200, 300, 500, 1000, 3000)
_POSITIVE_POINTS = [*(1 / x for x in _POWERS_OF_TEN), *(Fraction(x, 100) for x in _HUNDREDTHS), *_POWERS_OF_TEN]
_REAL_POINTS = [*(-x for x in _POSITIVE_POINTS), Fraction(0), *_POSITIVE_POINTS]
_COUNT_POINTS = [*map(Fraction, (1, 2, 3, 5, 10, 30)), *_POWERS_OF_TEN]
_DEGREE_POINTS = [*map(Fraction, (0, MAX_DEGREE)), *(Fraction(4) ** e for e in range(1, 10))]
_DEGREE_POINTS += [Fraction(10) ** e for e in (7, 8, 10, 13, 16, 20, 25, 30)]
_RANGE_SUBDIVISIONS, _MAX_BISECTION_STEPS = 16, 60
_MAX_POLYNOMIAL_DEGREE, _ROOT_BITS = 32, 256
_EXTREME_LOG = 200 * math.log(10)

type Range = tuple[Fraction, Fraction]


@lru_cache(maxsize=256)
def _convert_to_polynomials(value: Parameter) -> list[fmpq_poly]:
    """Return [numerator, denominator] if `value` is rational in its free name, ignoring rounding; otherwise []."""
    exponents = (x.operands[1] for x in list_nodes([value]) if x.operation == "**" and x.names)
    names = get_free_names(value)
    if not names or math.prod(abs(getattr(x, "numerator", 1)) for x in exponents) > _MAX_POLYNOMIAL_DEGREE**2:
        return []
    ring = RationalFunctionRing([value])
    quotient = ring.elements[0].numerator, ring.elements[0].denominator
    if ring.generators != [make_symbol(min(names))] or max(x.total_degree() for x in quotient) > _MAX_POLYNOMIAL_DEGREE:
        return []
    return [fmpq_poly([x[(k,)] for k in range(x.total_degree() + 1)]) for x in quotient]


def _find_real_roots(polynomials: Iterable[fmpq_poly]) -> list[Fraction]:
    """Return the sorted real roots: rational ones exactly, and the others to `_ROOT_BITS` bits."""
    roots = set()
    for factor, _ in (pair for polynomial in polynomials for pair in polynomial.factor()[1]):
        if factor.degree() == 1:
            root = -factor[0] / factor[1]
            roots.add(Fraction(int(root.p), int(root.q)))
        else:
            with use_precision(_ROOT_BITS):
                pairs: list[Any] = factor.complex_roots()
            roots.update(convert_to_fraction(x.real) for x, _ in pairs if x.imag == 0)
    return sorted(roots)


class ParameterSlice:
    """`model` as a function of the parameter `name`, sampled at integers or at decimals of `digits` digits.

    `values` gives D and every other parameter, as a number or as an expression in `name`.
    """

    def __init__(self, model: Model, name: str, values: Mapping[str, Number], digits: int) -> None:
        self.name, self._model = name, model
        required_names, self._counts = {*model.free_parameters, "D"}, {*model._get_count_parameters(), "D"}
        if name in values:
            raise LowdegError(f"{name} is being solved for, so it takes no value; limit it with within=(low, high)")
        dependencies = {x: get_free_names(parse_binding(value, x, is_count=False)) for x, value in values.items()}
        self._names = required_names.union(*dependencies.values())
        if name not in self._names:
            hint = f"{suggest_name(name, self._names)}; the parameters are {', '.join(sorted(self._names))}"
            raise LowdegError(f"cannot solve for {format_value(name)}{hint}")
        sort_by_dependency(dependencies | {name: frozenset()}, required_names, complete=True)
        bindings = resolve_bindings(values, self._names, self._counts, complete=False)
        self.values = {x: parse_binding(value, x, x in self._counts) for x, value in bindings.items()}
        self.family = model._bind_parameters(self.values)
        self.series = build_family_series(self.family, lambda _: ())
        """The series with `name` free, or None if the model cannot build it. It only guides the search."""
        self._descriptions = [self.family] if self.series is None else [self.family, self.series]
        self._cache: dict[Fraction, tuple[Model, Degree] | LowdegError] = {}
        self.is_count = name in self._counts or self._is_count_in_series()
        self.decimal_grid = DecimalGrid(None if self.is_count else digits)

    def _is_count_in_series(self) -> bool:
        """Return whether a user's model stores the parameter as a real number that its series uses as a count."""
        if self.series is not None:
            return self.name in self.series._get_count_parameters() - self.family._get_count_parameters()
        integers = list(filter(self._can_bind, _COUNT_POINTS))
        is_count = bool(integers) and not any(self._can_bind(x + Fraction(s, 2)) for x in integers for s in (-1, 1))
        self._cache.clear()
        return is_count

    def _can_bind(self, point: Fraction) -> bool:
        """Return whether the model accepts `point`, and cache the bound model or the error."""
        if point not in self._cache:
            try:
                values = resolve_bindings({**self.values, self.name: point}, self._names, self._counts, complete=True)
                series = (model := self._model._bind_parameters(values))._build_series()
                can_enclose = can_bound_ranges(series) and series._is_certified
                D = parse_degree(values["D"], MAX_ENCLOSED_DEGREE if can_enclose else MAX_DEGREE)
                require_moments(series, D)
                # A law may validate its parameters only on first use.
                series._get_factors()[0].sequence._enclose_coefficients(int(D > 0), 16)
                self._cache[point] = model, D
            except LowdegError as error:
                self._cache[point] = error
            except ZeroDivisionError:
                # A user's `series` computes with Fractions, and need not validate its parameters.
                self._cache[point] = LowdegError(
                    f"{self._model} divides by zero at {self.name} = {format_value(point)}"
                )
        return not isinstance(self._cache[point], LowdegError)

    def bind(self, point: Fraction) -> tuple[Model, Degree]:
        """Return the model and the degree at `point`, or raise the model's error."""
        self._can_bind(point)
        if isinstance(result := self._cache[point], LowdegError):
            raise result
        return result

    @property
    def can_exceed_summed_degree(self) -> bool:
        D = self.values.get("D", math.inf)
        return bool(get_free_names(D)) or MAX_DEGREE < D < math.inf

    def list_invalid_points(self) -> list[Fraction]:
        """List the points at which building the model has failed so far."""
        return [point for point in self._cache if not self._can_bind(point)]

    @cached_property
    def _sign_conditions(self) -> list[tuple[fmpq_poly, bool]]:
        """The model's solvable constraints, each as a polynomial of the same sign and whether it is strict.

        Those of the series are left out, because they hold for only one branch of a user's `series`.
        """
        conditions = []
        for value, is_strict in set(self.family._iterate_constraints()):
            # Rounding is the identity only on the integer parameter itself.
            operands = {x.operands[0] for x in list_nodes([value]) if x.operation == "round"}
            if operands <= {make_symbol(self.name) if self.is_count else None}:
                quotient = _convert_to_polynomials(value)
                conditions += [(quotient[0] * quotient[1], is_strict)] if quotient else []
        return conditions

    @cached_property
    def _constraint_roots(self) -> list[Fraction]:
        """The zeros and poles of the constraints of the model and its series."""
        values = {value for x in self._descriptions for value, _ in x._iterate_constraints()}
        return _find_real_roots(polynomial for value in values for polynomial in _convert_to_polynomials(value))

    @cached_property
    def _needs_trial(self) -> bool:
        """Whether a point that satisfies `_sign_conditions` can be invalid while another is valid.

        It cannot if the parameter is only a declared count. A law's moments and the degree add checks of their own.
        """
        count = Expression("round", make_symbol(self.name))
        is_plain_count = {value for _, value in self.family._iterate_expressions()} == {count}
        descriptions = [x for x in iterate_descriptions(self.family) if x.free_parameters]
        is_declared = all(is_fully_declared(x) and not isinstance(x, Law) for x in descriptions)
        return not (self.is_count and is_plain_count and is_declared and not get_free_names(self.values.get("D")))

    def _is_valid(self, point: Fraction) -> bool:
        x = fmpq(*point.as_integer_ratio())
        is_feasible = all(p(x) > 0 if is_strict else p(x) >= 0 for p, is_strict in self._sign_conditions)
        return is_feasible and (not self._needs_trial or self._can_bind(point))

    def parse_range(self, within: tuple[Number, Number]) -> Range:
        """Return `within` with its bounds rounded inward to points that can be sampled."""
        bounds = [parse_exact_number(bound, "within") for bound in within] if is_collection(within) else []
        if len(bounds) != 2 or any(map(get_free_names, bounds)) or compute_sign(bounds[1] - bounds[0]) <= 0:
            raise LowdegError(f"within must be two numbers (low, high) with low < high, not {format_value(within)}")

        def round_down(bound: Parameter) -> Fraction:
            if isinstance(bound, Fraction) and not self.is_count:
                return bound
            unit = self.decimal_grid.get_spacing(convert_to_fraction(approximate(bound)))
            return compute_floor(bound / unit) * unit

        low, high = -round_down(-bounds[0]), round_down(bounds[1])
        if low >= high:
            raise LowdegError(f"within = {format_value(within)} holds fewer than two values of {self.name}; widen it")
        return low, high

    def _build_scan_points(self, within: Range | None) -> set[Fraction]:
        """Return fixed points, and one between each two consecutive roots so that no narrow interval is skipped."""
        # Undeclared domains usually end, and the excess changes quickly, where an argument is -1, 0, 1 or infinite.
        factors = () if self.series is None else (factor.sequence for factor in self.series._get_factors())
        arguments = {value for x in (*self._descriptions, *factors) for _, value in x._iterate_expressions()}
        quotients = filter(None, map(_convert_to_polynomials, arguments))
        argument_roots = _find_real_roots(x for p, q in quotients for x in (q, p + q, p, p - q))
        pairs = {*pairwise(self._constraint_roots), *pairwise(argument_roots)}
        points = {*(_DEGREE_POINTS if self.name == "D" else _COUNT_POINTS if self.is_count else _REAL_POINTS)}
        points.update(filter(None, (self.decimal_grid.interpolate_point(*pair) for pair in pairs)))
        if within is None:
            return points
        low, high = within
        steps = (
            self.decimal_grid.interpolate_point(low, high, i / _RANGE_SUBDIVISIONS)
            for i in range(1, _RANGE_SUBDIVISIONS)
        )
        return {*within, *(x for x in (*points, *steps) if x is not None and low < x < high)}

    def _is_extreme(self, point: Fraction) -> bool:
        """Return whether an argument is so large or small that an error beyond `point` is lowdeg's range limit."""
        values = (substitute_parameter(name, x, {self.name: point}) for name, x in self.family._iterate_expressions())
        return any(value != 0 and abs(estimate_log(abs(approximate(value)))) > _EXTREME_LOG for value in values)

    def _find_endpoint(self, valid: Fraction, invalid: Fraction) -> Fraction:
        """Return the last valid point from `valid` toward `invalid`."""
        if (not valid * invalid and not self.is_count) or self._is_extreme(valid):
            return valid
        # The two grid points around a root bracket a declared endpoint. Most undeclared ones are scan points.
        guesses = 2 * [x for x in self._constraint_roots if (x - valid) * (x - invalid) <= 0] or [valid]
        for _ in range(len(guesses) + _MAX_BISECTION_STEPS - 1):
            low, high = sorted([valid, invalid])
            guess = self.decimal_grid.find_interior_point(guesses.pop(), low, high) if guesses else None
            if (point := guess or self.decimal_grid.interpolate_point(low, high)) is None:
                break
            valid, invalid = (point, invalid) if self._is_valid(point) else (valid, point)
        return valid

    def find_valid_intervals(self, within: Range | None) -> list[list[Fraction]]:
        """Return the points to sample, grouped into intervals that contain no point known to be invalid."""
        points = sorted({*self._build_scan_points(within), *self.list_invalid_points()})
        is_valid = {point: self._is_valid(point) for point in points}
        if not any(is_valid.values()):
            # Raise the model's own error, at an ordinary value.
            self.bind(min(points, key=lambda point: abs(point - 10)))
        for left, right in pairwise(points):
            if is_valid[left] != is_valid[right]:
                is_valid[self._find_endpoint(*((left, right) if is_valid[left] else (right, left)))] = True
        return [list(run) for is_run_valid, run in groupby(sorted(is_valid), is_valid.get) if is_run_valid]

    def is_monotone(self, low: Fraction) -> bool:
        """Return whether the excess is proved monotone from `low` up. It rises with D and each monotone argument.

        For a user's model, the proof holds only if its series has not branched at any point built so far.
        """
        points = [{self.name: point} for point in self._cache if self._can_bind(point)]
        if (series := build_family_series(self.family, lambda family: map(family._bind_parameters, points))) is None:
            return False
        D = self.values.get("D", 0)
        direction = prove_direction([] if math.inf == D else [to_exact(D)], low >= 0)
        direction = combine_directions(direction, int(self.name == "D"))
        # A user's hook may reject a free name, and then nothing is proved.
        with suppress(LowdegError):
            for values in series._iterate_monotone_arguments(None if self.name == "D" else D):
                direction = None if values is None else combine_directions(direction, prove_direction(values, low >= 0))
                if direction is None:
                    break
            return direction is not None
        return False
