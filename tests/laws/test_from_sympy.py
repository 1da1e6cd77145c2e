"""Laws from sympy.stats."""

import mpmath
import pytest
import sympy
import sympy.stats

import lowdeg as ld


@pytest.mark.parametrize(
    "variable",
    [
        *(sympy.stats.Beta("x", 2, 3), sympy.stats.ChiSquared("x", 3), sympy.stats.FDistribution("x", 4, 30)),
        *(sympy.stats.Gamma("x", 2, 3), sympy.stats.GammaInverse("x", 9, 2), sympy.stats.Laplace("x", 1, 2)),
        *(sympy.stats.Logistic("x", 1, 2), sympy.stats.LogNormal("x", 1, 0.5), sympy.stats.Pareto("x", 2, 9)),
        *(sympy.stats.Rayleigh("x", 2), sympy.stats.Triangular("x", -1, 3, 1), sympy.stats.Uniform("x", -1, 3)),
        *(sympy.stats.Weibull("x", 2, 3), sympy.stats.WignerSemicircle("x", 2), sympy.stats.Maxwell("x", 2)),
    ],
    ids=lambda variable: type(variable.pspace.distribution).__name__,
)
def test_moments_match_sympy_density(variable):
    distribution, x = variable.pspace.distribution, sympy.Symbol("x", real=True)
    density = sympy.lambdify(x, distribution.pdf(x), "mpmath")
    low, high = float(distribution.set.inf), float(distribution.set.sup)
    expected = mpmath.quad(lambda y: (y + y * y) * density(y), [low, *([1] if low < 1 < high else []), high])
    law = ld.as_law(variable)
    assert float(law.moment(1)) + float(law.moment(2)) == pytest.approx(float(expected), rel=1e-8)


@pytest.mark.parametrize(
    "create_variable",
    [
        lambda: sympy.stats.given(x := sympy.stats.Normal("X", 0, 1), x > 0),
        lambda: sympy.stats.Normal("X", 0, 1) > 0,
        lambda: sympy.stats.Normal("X", [0, 0], [[1, 0], [0, 1]]),
        lambda: sympy.stats.Hermite("X", 1, 2),
        lambda: sympy.stats.UniformSum("X", 3),
    ],
)
def test_unsupported_variable_is_rejected(create_variable):
    with pytest.raises(ld.LowdegError):
        ld.as_law(create_variable())
