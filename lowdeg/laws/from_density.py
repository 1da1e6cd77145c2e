"""A law given by its density as text, a SymPy expression or a function."""

import math
import numbers
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from operator import mul
from typing import Any

import mpmath
import numpy as np
from flint import arb, ctx

from lowdeg._expressions import (
    Expression,
    Parameter,
    apply_ball_operation,
    compute_sign,
    format_expression,
    get_free_names,
    is_equal,
    list_nodes,
    make_symbol,
    parse_expression,
    substitute,
    to_ball,
)
from lowdeg._numeric import (
    INFINITY,
    ZERO,
    Density,
    Quadrature,
    Tail,
    convert_rational_to_ball,
    estimate_tail,
    find_breakpoints,
    use_precision,
)
from lowdeg._parameters import (
    Description,
    Number,
    format_argument,
    format_value,
    is_collection,
    is_sympy,
    parse_exact_number,
)
from lowdeg._rings import EXACT_RING, RationalFunctionRing, Ring
from lowdeg._support import Floats
from lowdeg.errors import LowdegError
from lowdeg.laws.estimated import EstimatedLaw
from lowdeg.laws.intervals import Interval, Support, integrate_powers, intersect_intervals
from lowdeg.laws.moments import convert_moments_to_means

_VARIABLE = "x"
# The relative and absolute errors that are assumed of a function that computes in doubles.
_DOUBLE_ERROR, _DOUBLE_FLOOR = 2.0**-46, 1e-300
_INFINITIES = ("inf", "infinity", "oo")
# Sampling inverts a piecewise linear distribution function with this many steps in each panel.
_STEPS_PER_PANEL = 256


class DensityFormula(Description):
    """An expression in x. Its other names are parameters, and `values` holds their values in sorted name order."""

    text: str
    values: tuple[Parameter, ...]

    def __init__(self, text: str, values: tuple[Parameter, ...]) -> None:
        if any(_VARIABLE in get_free_names(value) for value in values):
            raise LowdegError("x is the variable of the density, so a parameter cannot depend on it")
        self._freeze_arguments(text=text, values=values)
        template = parse_expression(text)
        self.expression = substitute(template, dict(zip(_list_parameter_names(template), values, strict=True)))

    def __repr__(self) -> str:
        return format_argument(self.expression)

    def extract_coefficients(self) -> list[Parameter] | None:
        """Return the coefficients in x from order 0, or None if the formula is not a polynomial in x."""
        ring = RationalFunctionRing([self.expression])
        generators, numerator, denominator = ring.generators, ring.elements[0].numerator, ring.elements[0].denominator
        if any(_VARIABLE in generator.names and generator != make_symbol(_VARIABLE) for generator in generators):
            return None

        def collect_by_power(polynomial: Any) -> dict[int, Parameter]:
            sums: dict[int, Parameter] = {}
            for powers, coefficient in polynomial.terms():
                factors = dict(zip(generators, map(int, powers), strict=False))
                order, term = factors.pop(make_symbol(_VARIABLE), 0), Fraction(int(coefficient.p), int(coefficient.q))
                for generator, power in factors.items():
                    term *= generator**power
                sums[order] = sums.get(order, 0) + term
            return sums

        numerator_terms, denominator_terms = collect_by_power(numerator), collect_by_power(denominator)
        return (
            [
                numerator_terms.get(k, Fraction(0)) / denominator_terms[0]
                for k in range(max(numerator_terms, default=0) + 1)
            ]
            if max(denominator_terms) == 0
            else None
        )

    def build_evaluator(self) -> Density:
        """Return the formula as a function of a ball. Constants are evaluated once, at the current precision."""
        root, nodes = self.expression, list_nodes([self.expression])
        operands = [root, *(operand for node in nodes for operand in node.operands)]
        constants = {id(x): to_ball(x) for x in operands if not get_free_names(x)}
        steps = [(node, [id(x) for x in node.operands]) for node in nodes if node.names]

        def evaluate_density(x: arb) -> arb:
            values = dict(constants)
            for node, inputs in steps:
                values[id(node)] = apply_ball_operation(node, [values[i] for i in inputs]) if inputs else x
            return values[id(root)]

        return evaluate_density


def _list_parameter_names(expression: Parameter) -> list[str]:
    return sorted(get_free_names(expression) - {_VARIABLE})


def _parse_density(density: Any) -> DensityFormula | Callable[[Any], Any]:
    if isinstance(density, DensityFormula) or (callable(density) and not is_sympy(density)):
        return density  # type: ignore[no-any-return]
    try:
        expression = parse_exact_number(density, "density")
    except LowdegError:
        if not is_sympy(density) or [str(name) for name in density.free_symbols] != [_VARIABLE]:
            raise
        import sympy

        # A SymPy object, such as a Piecewise, that the expression tree cannot represent.
        return sympy.lambdify(list(density.free_symbols), density, "mpmath")  # type: ignore[no-any-return]
    if isinstance(expression, Expression) and _VARIABLE not in expression.names and len(expression.names) == 1:
        free_name = min(expression.names)
        if any(node.operation in ("exp", "abs") and node.names for node in list_nodes([expression])):
            raise LowdegError(f"a density's variable is x, not {free_name}")
    return DensityFormula(format_expression(expression), tuple(map(make_symbol, _list_parameter_names(expression))))


def _convert_to_ball(value: Any) -> arb:
    if isinstance(value, (numbers.Integral, Fraction)):
        return convert_rational_to_ball(Fraction(int(value)) if isinstance(value, numbers.Integral) else value)
    if isinstance(value, arb) or hasattr(value, "_mpf_"):
        return arb(value)
    number = float(value)
    return arb(number, abs(number) * _DOUBLE_ERROR + (_DOUBLE_FLOOR if 0 < number < 1e-200 else 0))


def _build_function_evaluator(function: Callable[[Any], Any]) -> Density:
    """Wrap a user's `function` of one mpf as a function of a ball. The caller must hold the precision lock."""

    def evaluate_density(x: arb) -> arb:
        with mpmath.workprec(ctx.prec):
            point = mpmath.mpf(tuple(map(int, x.man_exp())))
            try:
                return _convert_to_ball(function(point))
            except OverflowError:
                # After an overflow far in a tail, the density is taken to be below the range of doubles.
                return arb(0, _DOUBLE_FLOOR)
            except (ArithmeticError, TypeError, ValueError) as error:
                raise LowdegError(f"the density fails at x = {mpmath.nstr(point, 8)}: {error}") from error

    return evaluate_density


def _parse_support_point(point: Number, end_sign: int) -> Parameter | None:
    """Parse `point`, or return None if it is infinite. `end_sign` is -1 if it is first, 1 if last, and else 0."""
    text = "" if isinstance(point, (int, Fraction)) else str(point).strip().lower()
    if point is not None and text.lstrip("+-") not in _INFINITIES:
        return parse_exact_number(point, "support")
    if end_sign == 0 or (point is not None and text.startswith("-") != (end_sign < 0)):
        raise LowdegError("support must be increasing, and only its two ends may be infinite")
    return None


def _compute_log(value: arb) -> float:
    """Return log(`value`), or -inf if `value` is dominated by rounding error."""
    return float(value.mid().log()) if value > 1e6 * value.rad() else -math.inf


class FromDensity(EstimatedLaw):
    """The law with `density` on `support` = (low, high). The density is text or SymPy in x, or a function of an mpf.

    Points of `support` between the two ends mark kinks or narrow peaks. A polynomial on a finite support is
    integrated exactly. Any other density is integrated by quadrature, and its results are not certified.

    >>> FromDensity("3 * (1 - x**2) / 4", (-1, 1)).moment(4)
    Fraction(3, 35)
    """

    density: Any
    support: tuple[Parameter | None, ...]

    def __init__(self, density: Any, support: Iterable[Number] = (-math.inf, math.inf)) -> None:
        endpoints = [support.start, support.end] if hasattr(support, "start") and hasattr(support, "end") else support
        endpoints = list(endpoints) if is_collection(endpoints) else []
        if len(endpoints) < 2:
            raise LowdegError(
                f"support must be (low, high), with 'inf' for an infinite end, not {format_value(support)}"
            )
        points = tuple(_parse_support_point(x, (i == len(endpoints) - 1) - (i == 0)) for i, x in enumerate(endpoints))
        self._freeze_arguments(density=_parse_density(density), support=points)
        if self.free_parameters:
            return
        finite = [point for point in self.support if point is not None]
        if any(compute_sign(high - low) <= 0 for low, high in pairwise(finite)):
            raise LowdegError("support must be strictly increasing")
        if self._is_certified:
            self._validate_polynomial()
        else:
            self._compute_moments(0, EXACT_RING)

    def __repr__(self) -> str:
        ends = ("'-inf'", *[""] * (len(self.support) - 2), "'inf'")
        points = [
            end if point is None else format_argument(point) for point, end in zip(self.support, ends, strict=True)
        ]
        return f"FromDensity({format_argument(self.density)}, [{', '.join(points)}])"

    @property
    def _support_interval(self) -> Support:
        return self.support[0], self.support[-1]

    @cached_property
    def _coefficients(self) -> list[Parameter] | None:
        return (
            self.density.extract_coefficients()
            if isinstance(self.density, DensityFormula) and None not in self._support_interval
            else None
        )

    @property
    def _is_certified(self) -> bool:  # type: ignore[override]
        return self._coefficients is not None

    def _validate_polynomial(self) -> None:
        mass = self._compute_moments(0, EXACT_RING)[0]
        if not is_equal(mass, Fraction(1)):
            raise LowdegError(f"the total mass of {self} is {format_value(mass)}, not 1; normalize the density")
        with use_precision(256):
            # Quadrature rejects a density that is negative at a node.
            self._estimate_moments(0, 128, None)

    def _integrate_polynomial(self, D: int, ring: Ring, interval: Any) -> list[Any]:
        coefficients = [ring.convert(coefficient) for coefficient in self._coefficients or ()]
        integrals = integrate_powers(D + len(coefficients) - 1, ring, interval)
        return [sum(map(mul, coefficients, integrals[k:])) for k in range(D + 1)]

    def _compute_moments(self, D: int, ring: Ring) -> list[Any]:
        return (
            self._integrate_polynomial(D, ring, self._support_interval)
            if self._is_certified
            else super()._compute_moments(D, ring)
        )

    def _integrate_hermite(
        self, D: int, ring: Ring, interval: Interval, shift: Parameter, variance: Parameter
    ) -> list[Any]:
        interval = intersect_intervals(interval, self._support_interval)
        if is_equal(*interval):
            return [ring.convert(0)] * (D + 1)
        if self._is_certified:
            return convert_moments_to_means(self._integrate_polynomial(D, ring, interval), ring, shift, variance)
        return super()._integrate_hermite(D, ring, interval, shift, variance)

    def _build_validated_density(self) -> Density:
        is_formula = isinstance(self.density, DensityFormula)
        inner = self.density.build_evaluator() if is_formula else _build_function_evaluator(self.density)

        def evaluate_density(x: arb) -> arb:
            value = inner(x)
            if value < 0 or not (value.is_finite() or abs(x) > 1000):
                defect = "negative" if value < 0 else "not a finite number"
                raise LowdegError(f"the density is {defect} at x = {x.str(8, radius=False)}; check it and its support")
            if not value.is_finite() or (is_formula and not value > 0):
                # Far in a tail, exp underflows even a ball's exponent.
                return ZERO if not value.is_finite() or value.abs_upper() < arb((1, -ctx.prec)) else value
            return value

        return evaluate_density

    def _run_quadrature(self, D: int, bits: int, interval: Interval | None) -> tuple[Quadrature, list[arb]]:
        low, *inner, high = (None if point is None else to_ball(point).mid() for point in self.support)
        ends = [-INFINITY if low is None else low, INFINITY if high is None else high]
        ends = ends if interval is None else [to_ball(end).mid() for end in interval]
        endpoints = [ends[0], *(point for point in inner if point is not None and ends[0] < point < ends[1]), ends[1]]
        density = self._build_validated_density()
        quadrature = Quadrature(density, D, bits)
        open_ends = not ends[0].is_finite(), not ends[1].is_finite()
        return quadrature, quadrature.integrate_moments(find_breakpoints(density, endpoints), open_ends)

    @cached_property
    def _tails(self) -> dict[int, Tail]:
        if self.free_parameters:
            return {}
        start = 2 * max([0.5, *(abs(float(point)) for point in self.support if point is not None)])
        with use_precision(128):
            density = self._build_validated_density()

            def estimate_one_tail(end_sign: int) -> Tail:
                return estimate_tail(lambda xs: np.array([_compute_log(density(arb(end_sign * x))) for x in xs]), start)

            return {
                end_sign: estimate_one_tail(end_sign)
                for end_sign, end in zip((-1, 1), self._support_interval, strict=True)
                if end is None
            }

    def _estimate_moments(self, D: int, bits: int, interval: Interval | None) -> list[arb]:
        moments = self._run_quadrature(D, bits, interval)[1]
        for tail in self._tails.values() if interval is None and not isinstance(self.density, DensityFormula) else ():
            # A function in floats returns 0 after an overflow or underflow, which hides the rest of its tail.
            if tail.is_cut_off:
                moments = [x + arb(0, y.abs_upper()) for x, y in zip(moments, tail.integrate_moments(D), strict=True)]
        return moments

    @cached_property
    def _distribution_function(self) -> tuple[Floats, Floats]:
        with use_precision(128):
            panels, density = self._run_quadrature(0, 40, None)[0].panels, self._build_validated_density()
            edges: list[Floats] = []
            masses = []
            for panel in sorted(panels, key=lambda panel: panel.low):
                mass = float(panel.integrals[0])
                steps = np.linspace(float(panel.low), float(panel.high), _STEPS_PER_PANEL + 1 if mass > 1e-9 else 2)
                heights = (
                    np.array([float(density(arb(x))) for x in (steps[1:] + steps[:-1]) / 2])
                    if mass > 1e-9
                    else np.ones(1)
                )
                edges.append(steps[1:] if edges else steps)
                masses.append(heights * (mass / heights.sum()))
        return np.concatenate([[0], np.cumsum(np.concatenate(masses))]), np.concatenate(edges)

    def _draw_sample(self, size: int, rng: np.random.Generator) -> Floats:
        cumulative_masses, edges = self._distribution_function
        return np.asarray(np.interp(rng.random(size) * cumulative_masses[-1], cumulative_masses, edges))
