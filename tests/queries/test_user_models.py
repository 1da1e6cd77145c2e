"""Queries on user-defined models that branch on a parameter, shadow a hook or declare no domain."""

from dataclasses import dataclass, make_dataclass
from fractions import Fraction

import pytest
import sympy
from user_series import GeometricSeries

import lowdeg as ld


@dataclass(frozen=True)
class BranchingRows(ld.Model):
    """Rademacher rows on a sphere of dimension `choose_dimension(n)`. At D = 4 the excess is n / (2 d (d + 2))."""

    n: object
    choose_dimension: object
    signal = "n"

    def series(self):
        return ld.Overlap(ld.Power(ld.Rademacher(), self.n), ld.Sphere(self.choose_dimension(self.n)))


@dataclass(frozen=True)
class SparseRows(ld.Model):
    rho: object
    d: object
    n: object

    def series(self):
        return ld.Overlap(ld.Power(ld.SparseRademacher(self.rho), self.n), ld.Sphere(self.d))


def test_comparison_in_series_gives_scanned_threshold():
    family = BranchingRows("n", lambda n: 10 if n > 50 else 20)
    crossing = ld.threshold(family, "n", D=4)
    assert (crossing.lower, crossing.upper, crossing.monotone) == (240, 241, False)
    assert ld.thresholds(family, "n", D=4).status.tolist() == ["scanned"]
    assert ld.explain(family, 4, n=5).gap.computational == 241


def test_comparison_of_real_parameter_in_series():
    @dataclass(frozen=True)
    class ClippedRatio(ld.Model):
        x: object

        def series(self):
            return GeometricSeries(self.x if self.x > 0 else 0)

    crossing = ld.threshold(ClippedRatio("x"), "x", D=1, excess=0.25, digits=3)
    assert (crossing.lower, crossing.upper, crossing.monotone) == (Fraction("0.25"), Fraction("0.251"), False)


@pytest.mark.parametrize(
    ("special_n", "special_d", "expected"), [(5, 1, [241]), (30, 1, [30, 31, 241]), (241, 20, [242])]
)
def test_equality_branch_in_series_is_not_monotone(special_n, special_d, expected):
    # 241 is not a scan point, so only the refinement of the bracket reaches that branch.
    result = ld.crossings(BranchingRows("n", lambda n: special_d if n == special_n else 10), "n", D=4)
    assert ([crossing.upper for crossing in result], result.monotone) == (expected, False)


def test_series_without_branch_is_monotone():
    assert ld.threshold(SparseRows(1, 10, "n"), "n", D=4).monotone


def test_series_domains_restrict_exponents():
    alpha, beta = sympy.symbols("alpha beta")
    result = ld.boundary(SparseRows("n**-alpha", "n**beta", "n"), "beta", D=4)
    assert [tuple(piece) for piece in result.pieces] == [(alpha + sympy.S.Half, alpha > 0)]
    assert ld.exponent(SparseRows("n**-alpha", "n**beta", "n"), 4) == 1 + 2 * alpha - 2 * beta
    with pytest.raises(ld.LowdegError, match="rho must be"):
        ld.exponent(SparseRows("n", "n", "n"), 4)


@pytest.mark.parametrize("name", ["at", "signal", "cautions"])
def test_field_named_like_model_attribute(name):
    namespace = {"series": lambda self: GeometricSeries(getattr(self, name))}
    model_class = make_dataclass("Shadowing", [(name, object)], bases=(ld.Model,), namespace=namespace, frozen=True)
    assert ld.formula(model_class("x"), 1, x=2) == 3
    report = ld.explain(model_class(0.5), 2)
    assert (report.excess, report.gap) == (0.75, None)
    assert "log n" not in str(report)
