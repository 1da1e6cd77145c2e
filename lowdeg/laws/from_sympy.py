"""Conversion from `sympy.stats`. Its `moment` is not used: it has returned finite moments for heavy tails."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lowdeg._parameters import parse_exact_number
from lowdeg.errors import LowdegError, truncate_text
from lowdeg.laws.affine import transform_law
from lowdeg.laws.base import Law
from lowdeg.laws.discrete import Discrete
from lowdeg.laws.from_density import FromDensity
from lowdeg.laws.from_scipy import build_exact_law, normalize_weights
from lowdeg.laws.scipy_numeric import ScipyNumeric


def _build_family_converters() -> dict[str, Callable[..., tuple[Any, ...]]]:
    """Return, by SymPy name, the function that maps its arguments to SciPy's family, shapes, location and scale."""
    from sympy import exp

    return {
        "Beta": lambda a, b: ("beta", [a, b]),
        "Cauchy": lambda center, scale: ("cauchy", [], center, scale),
        "ChiSquared": lambda df: ("chi2", [df]),
        "Exponential": lambda rate: ("expon", [], 0, 1 / rate),
        "FDistribution": lambda m, n: ("f", [m, n]),
        "Gamma": lambda shape, scale: ("gamma", [shape], 0, scale),
        "GammaInverse": lambda shape, scale: ("invgamma", [shape], 0, scale),
        "Geometric": lambda p: ("geom", [p]),
        "Laplace": lambda center, scale: ("laplace", [], center, scale),
        "Logistic": lambda center, scale: ("logistic", [], center, scale),
        "LogNormal": lambda mean, sigma: ("lognorm", [sigma], 0, exp(mean)),
        "Normal": lambda mean, sigma: ("norm", [], mean, sigma),
        "Pareto": lambda minimum, index: ("pareto", [index], 0, minimum),
        "Poisson": lambda mean: ("poisson", [mean]),
        "Rayleigh": lambda scale: ("rayleigh", [], 0, scale),
        "Skellam": lambda first, second: ("skellam", [first, second]),
        "StudentT": lambda df: ("t", [df]),
        "Triangular": lambda low, high, mode: ("triang", [(mode - low) / (high - low)], low, high - low),
        "Uniform": lambda low, high: ("uniform", [], low, high - low),
        "YuleSimon": lambda rho: ("yulesimon", [rho]),
        "Weibull": lambda scale, shape: ("weibull_min", [shape], 0, scale),
        "WignerSemicircle": lambda radius: ("semicircular", [], 0, radius),
    }


def _convert_discrete_distribution(distribution: Any) -> Law:
    import sympy
    from scipy import stats

    k = sympy.Dummy("k")
    evaluate_mass = sympy.lambdify(k, distribution.pdf(k), "scipy")

    class SympyMassFunction(stats.rv_discrete):  # type: ignore[misc]
        def _pmf(self, points: Any) -> Any:
            return np.nan_to_num(evaluate_mass(np.asarray(points, dtype=float)), posinf=0)

    ends = distribution.set.inf, distribution.set.sup
    return ScipyNumeric(SympyMassFunction(a=float(ends[0]), b=float(ends[1]), name=str(distribution))())


def _convert_variable(variable: Any) -> Law:
    import sympy

    distribution = variable.pspace.distribution
    name = type(distribution).__name__.removesuffix("Distribution")
    if convert := _build_family_converters().get(name):
        law = build_exact_law(*convert(*distribution.args))
        assert law is not None
        return law
    if variable.pspace.is_Discrete:
        return _convert_discrete_distribution(distribution)
    x = sympy.Symbol("x", real=True)
    # SymPy reports the support of Kumaraswamy as the positive axis.
    support = (0, 1) if name == "Kumaraswamy" else (distribution.set.inf, distribution.set.sup)
    return FromDensity(distribution.pdf(x), support)


def _convert_expression(expression: Any) -> Law:
    import sympy
    from sympy import stats

    variables = stats.random_symbols(expression)
    if not variables:
        raise LowdegError(f"{expression} contains no random variable; FromDensity takes a density")
    if all(variable.pspace.is_Finite for variable in variables):
        # Floats become exact before SymPy multiplies and rounds them.
        floats = expression.atoms(sympy.Float).union(*(variable.pspace.atoms(sympy.Float) for variable in variables))
        rationals = {x: sympy.Rational(parse_exact_number(x, "a parameter")) for x in floats}
        masses = stats.density(expression.xreplace(rationals))
        masses = dict(getattr(masses, "dict", masses))
        return Discrete(list(masses), normalize_weights([sympy.expand_func(x) for x in masses.values()]))
    if len(variables) == 1 and isinstance(variables[0].pspace, stats.rv.SinglePSpace):
        t = sympy.Dummy("t")
        polynomial = expression.xreplace({variables[0]: t}).as_poly(t)
        if polynomial is not None and polynomial.degree() == 1:
            (scale, location), law = polynomial.all_coeffs(), _convert_variable(variables[0])
            if scale.is_negative:
                law, scale = transform_law(law, 0, -1), -scale
            return transform_law(law, location, scale)
    raise LowdegError(
        f"{expression} is not a + b X for one unconditioned real random variable X; "
        "give its density to FromDensity, or its moments to FromMoments"
    )


def convert_sympy_distribution(expression: Any) -> Law:
    try:
        return _convert_expression(expression)
    except LowdegError:
        raise
    except (ArithmeticError, AttributeError, NameError, NotImplementedError, TypeError, ValueError) as error:
        raise LowdegError(
            f"SymPy gives no density for {expression} that can be evaluated ({truncate_text(str(error).strip())}); "
            "give its density to FromDensity, or its moments to FromMoments"
        ) from error
