"""Conversion from `scipy.stats`. Its `moment` is not used: it is inaccurate, and can be finite for a heavy tail."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from operator import mul
from typing import Any

import numpy as np

from lowdeg._expressions import Parameter, combine, compute_floor, get_free_names, make_square_root
from lowdeg._parameters import Number, format_argument, parse_exact_number, parse_real_list
from lowdeg._rings import Ring
from lowdeg._support import Floats
from lowdeg.errors import LowdegError
from lowdeg.laws.affine import transform_law
from lowdeg.laws.base import Law, MomentLaw
from lowdeg.laws.components import merge_components
from lowdeg.laws.discrete import Discrete
from lowdeg.laws.envelope import MomentGrowth
from lowdeg.laws.exponential import Exponential, Laplace
from lowdeg.laws.families import FAMILIES, bound_family_growth
from lowdeg.laws.gaussian import Gaussian
from lowdeg.laws.histogram import Histogram
from lowdeg.laws.intervals import Interval, Support
from lowdeg.laws.kernel import Component
from lowdeg.laws.mixture import Mixture
from lowdeg.laws.scipy_numeric import ScipyNumeric, draw_samples, format_distribution, get_support
from lowdeg.laws.student_t import StudentT
from lowdeg.laws.studentized_range import StudentizedRange
from lowdeg.laws.uniform import Uniform

_MAX_LISTED_ATOMS = 128


def normalize_weights(weights: Iterable[Number]) -> list[Parameter]:
    """Divide `weights` by their exact sum, which for another library's floats is 1 only up to rounding."""
    values = parse_real_list(weights, "weights", at_least=0)
    total = sum(values[1:], values[0])
    return [value if get_free_names(total) else value / total for value in values]


class ScipyFamily(MomentLaw):
    """A member of `FAMILIES`, with exact moments. SciPy provides its samples, and its density for truncation."""

    name: str
    shapes: tuple[Parameter, ...]

    def __init__(self, name: str, shapes: Sequence[Number]) -> None:
        self._freeze_arguments(
            name=name, shapes=tuple(parse_exact_number(shape, f"a parameter of {name}") for shape in shapes)
        )
        self._family = FAMILIES[name]
        self._moments: list[Any] = []
        self._is_discrete = self._family.is_discrete
        if not self.free_parameters:
            get_support(self._distribution)

    def __repr__(self) -> str:
        return f"as_law({self.name}({', '.join(map(format_argument, self.shapes))}))"

    @cached_property
    def _distribution(self) -> Any:
        from scipy import stats

        # SciPy's discrete samplers take counts only as integers.
        values = [
            int(x) if self._is_discrete and x.is_integer() and abs(x) < 2**53 else x for x in map(float, self.shapes)
        ]
        return getattr(stats, self.name)(*values)

    @cached_property
    def _components(self) -> tuple[Component, ...] | None:
        if self._family.probability is None or self.free_parameters:
            return None
        low, high = map(int, self._distribution.support())
        if high - low >= _MAX_LISTED_ATOMS:
            return None
        return merge_components(
            Component(self._family.probability(i, *self.shapes), Fraction(i)) for i in range(low, high + 1)
        )

    @cached_property
    def _is_certified_when_truncated(self) -> bool:
        return self._components is not None

    @property
    def _is_symmetric(self) -> bool:
        return self._family.is_symmetric

    @cached_property
    def _max_degree(self) -> int | None:
        limit = self._family.missing_order_bound and self._family.missing_order_bound(*self.shapes)
        return None if limit is None or get_free_names(limit) else -compute_floor(-limit) - 1

    @cached_property
    def _divergence_radius(self) -> Parameter | None:
        missing_order = self._family.missing_order_bound and self._family.missing_order_bound(*self.shapes)
        return Fraction(0) if self._family.has_heavy_tail or missing_order is not None else super()._divergence_radius

    @property
    def _support_interval(self) -> Support:
        return get_support(self._distribution)

    def _compute_moments(self, D: int, ring: Ring) -> list[Any]:
        if len(cached := self._moments) <= D:
            cached = self._moments = self._family.extend_moments(cached, D, self.shapes)
        return [ring.convert(moment) for moment in cached[: D + 1]]

    @cached_property
    def _numeric_law(self) -> Law:
        return ScipyNumeric(self._distribution)

    def _compute_partial_moments(self, D: int, ring: Ring, interval: Interval) -> list[Any]:
        if self._components is not None:
            return super()._compute_partial_moments(D, ring, interval)
        return self._numeric_law._compute_partial_moments(D, ring, interval)

    def _draw_sample(self, size: int, rng: np.random.Generator) -> Floats:
        return draw_samples(self._distribution, size, rng)

    def _bound_moment_growth(self) -> MomentGrowth | None:
        return bound_family_growth(self.name, self.shapes) or super()._bound_moment_growth()


def build_exact_law(name: str, shapes: Sequence[Number], location: Number = 0, scale: Number = 1) -> Law | None:
    """Return SciPy's family `name` as a law with exact moments, or None if it has no closed form."""
    center, scale_factor = parse_exact_number(location, "loc"), parse_exact_number(scale, "scale")
    numbers = [parse_exact_number(shape, f"a parameter of {name}") for shape in shapes]
    law: Law
    match name:
        case "norm":
            return Gaussian(center, scale_factor**2)
        case "levy_stable" if numbers[0] == 2:
            return Gaussian(center, 2 * scale_factor**2)
        case "tukeylambda" if isinstance(numbers[0], Fraction) and numbers[0] > 0:
            # Every moment exists, and the closed form has too many terms at high orders.
            return None
        case "poisson_binom":
            weights: list[Parameter] = [Fraction(1)]
            for p in numbers:
                weights = [
                    p * previous_mass + (1 - p) * current_mass
                    for previous_mass, current_mass in pairwise([0, *weights, 0])
                ]
            return Discrete([center + i for i in range(len(weights))], weights)
        case "bernoulli":
            return Discrete([center, center + scale_factor], [1 - numbers[0], numbers[0]])
        case "uniform":
            law, center, scale_factor = (
                Uniform(),
                center + scale_factor / 2,
                scale_factor / make_square_root(Fraction(12)),
            )
        case "laplace":
            law, scale_factor = Laplace(), scale_factor * make_square_root(Fraction(2))
        case "expon":
            law, center = Exponential(), center + scale_factor
        case "t" if isinstance(df := numbers[0], Fraction) and df > 2:
            law, scale_factor = StudentT(df), scale_factor * make_square_root(df / (df - 2))
        case _ if name in FAMILIES:
            law = ScipyFamily(name, numbers)
        case _:
            return None
    return transform_law(law, center, scale_factor)


def _is_built_in_family(family: Any) -> bool:
    """Return whether `family` is one of SciPy's own. The name does not decide, as a subclass may have any name."""
    from scipy import stats

    base_classes = stats.rv_continuous, stats.rv_discrete
    return isinstance(family, base_classes) and type(family) is type(getattr(stats, family.name or "", None))


def _list_shape_names(family: Any) -> list[str]:
    return str(family.shapes or "").replace(",", " ").split()


def _convert_histogram(family: Any) -> Law:
    # SciPy has no public accessor for the bins.
    heights, edges = (parse_real_list(values, "histogram") for values in family._histogram)
    widths = [high - low for low, high in pairwise(edges)]
    has_equal_bins = np.allclose(np.array(widths, dtype=float), float(widths[0]))
    is_density = not has_equal_bins if family._density is None else family._density
    return Histogram(edges, normalize_weights(map(mul, heights, widths) if is_density else heights))


def _convert_frozen(frozen: Any) -> Law:
    from scipy import stats

    family = frozen.dist
    names = [*_list_shape_names(family), "loc", "scale"]
    values = {"loc": 0, "scale": 1, **dict(zip(names, frozen.args, strict=False)), **frozen.kwds}
    name = family.name if _is_built_in_family(family) else ""
    if np.size(frozen.support()[0]) != 1:
        raise LowdegError(f"{format_distribution(frozen)} has array parameters; give one distribution")
    *shapes, location, scale = (np.squeeze(values[key])[()] for key in names)
    if name == "poisson_binom":
        shapes = list(np.ravel(shapes[0]))
    elif any(np.ndim(value) for value in values.values()):
        return _convert_frozen(family(*shapes, location, *([scale] if hasattr(family, "pdf") else [])))
    get_support(frozen)
    if hasattr(family, "xk"):
        atoms = [parse_exact_number(x, "an atom") + parse_exact_number(location, "loc") for x in family.xk]
        return Discrete(atoms, normalize_weights(family.pk))
    if isinstance(family, stats.rv_histogram):
        return transform_law(_convert_histogram(family), location, scale)
    if name == "levy_stable":
        (alpha, beta), location, scale = (
            parse_real_list(shapes, name),
            parse_exact_number(location, "loc"),
            parse_exact_number(scale, "scale"),
        )
        if family.parameterization == "S0" and alpha not in (1, 2):
            location -= beta * scale * combine("tan", combine("pi") * alpha / 2)
        elif family.parameterization == "S1" and alpha == 1:
            location += 2 * beta * scale * combine("log", scale) / combine("pi")
    if name == "vonmises":
        # SciPy's density is periodic on the whole line; the law is one period around `loc`.
        family = stats.vonmises_line
    law = build_exact_law(name, shapes, location, scale) if name and np.all(np.abs(shapes) < np.inf) else None
    numeric_class = StudentizedRange if name == "studentized_range" else ScipyNumeric
    return law or transform_law(numeric_class(family(*shapes)), location, scale)


def _convert_new_style(variable: Any) -> Law | None:
    match type(variable).__name__:
        case "ShiftedScaledDistribution":
            return transform_law(convert_scipy_distribution(variable._dist), variable.loc[()], variable.scale[()])
        case "Normal" | "StandardNormal":
            return build_exact_law("norm", [], variable.mu[()], variable.sigma[()])
        case "Uniform":
            return build_exact_law(
                "uniform",
                [],
                variable.a[()],
                parse_exact_number(variable.b[()], "b") - parse_exact_number(variable.a[()], "a"),
            )
        case "Logistic":
            return build_exact_law("logistic", [])
        case "Binomial":
            return build_exact_law("binom", [variable.n[()], variable.p[()]])
        case "Mixture":
            return Mixture(
                [convert_scipy_distribution(component) for component in variable.components],
                normalize_weights(variable.weights),
            )
    # `make_distribution` stores the wrapped family in the closure cells of its methods.
    cells: list[Any] = [
        cell.cell_contents
        for method in vars(type(variable)).values()
        for cell in getattr(method, "__closure__", None) or ()
    ]
    cells += [getattr(method, "__self__", None) for method in vars(type(variable)).values()]
    family: Any = next(filter(_is_built_in_family, cells), None)
    return family and _convert_frozen(family(*(getattr(variable, name)[()] for name in _list_shape_names(family))))


def convert_scipy_distribution(distribution: Any) -> Law:
    from scipy import stats

    if isinstance(distribution, (stats.rv_continuous, stats.rv_discrete)):
        if distribution.shapes:
            raise LowdegError(
                f"{distribution.name} needs its parameters: write {distribution.name}({distribution.shapes})"
            )
        distribution = distribution()
    if hasattr(distribution, "dist"):
        return _convert_frozen(distribution)
    if not hasattr(distribution, "icdf"):
        raise LowdegError(f"{type(distribution).__name__} is not a distribution on the real line")
    if np.ndim(distribution.support()[0]):
        raise LowdegError(f"{distribution} has array parameters; give one distribution")
    get_support(distribution)
    return _convert_new_style(distribution) or ScipyNumeric(distribution)
