"""Each assumption that a proof makes of a user's subclass is verified, declared, or not used."""

import math
import pickle
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

import mpmath
import pytest
import sympy
from flint import arb

import lowdeg as ld


def build_single_row(prior, mu=None):
    return ld.PlantedDirection(mu or ld.Gaussian(0, "3/2"), prior, 1)


def build_link(weight, **attributes):
    members = {"hermite_weights": lambda self, D: [1, *map(weight, range(1, D + 1))], **attributes}
    return type("CustomLink", (ld.Link,), members)()


def build_prior(moment, **attributes):
    members = {"overlap_moments": lambda self, D: [1, *map(moment, range(1, D + 1))], **attributes}
    return type("CustomPrior", (ld.Prior,), members)()


def build_law(moment, **attributes):
    return type("CustomLaw", (ld.Law,), {"moment": lambda self, k: moment(k), **attributes})()


def compute_gaussian_vector_moment(k, d=100):
    return 0 if k % 2 else math.prod(Fraction((j - 1) * (d + j - 2), d * d) for j in range(2, k + 1, 2))


@pytest.mark.parametrize("query", [ld.advantage, ld.enclose, ld.explain, lambda model, D: ld.table(model, D=D)])
def test_prior_without_unit_norm_is_rejected(query):
    model = ld.PlantedDirection(ld.Gaussian(0, "3/2"), build_prior(compute_gaussian_vector_moment), 10)
    with pytest.raises(ld.LowdegError, match="unit vectors"):
        query(model, 1000)


@pytest.mark.parametrize("build_model", [build_single_row, lambda prior: ld.TensorPCA(1, prior)])
def test_undeclared_prior_has_every_moment_validated(build_model):
    prior = build_prior(lambda k: Fraction(1, 100) if k < 900 else 10**500)
    for query in (ld.advantage, ld.enclose):
        with pytest.raises(ld.LowdegError, match="m_900"):
            query(build_model(prior), 1000)


def test_overlap_law_of_unknown_support_has_every_moment_validated():
    rare_outlier = ld.FromMoments(lambda k: Fraction(1, k + 1) * (1 - Fraction(1, 10**150)) + Fraction(2**k, 10**150))
    with pytest.raises(ld.LowdegError, match="unit vectors"):
        ld.advantage(build_single_row(ld.FromOverlap(rare_outlier)), 1000)


def test_only_a_declared_prior_gives_an_upper_bound_beyond_the_summed_degrees():
    # phi = (1 - t^2 / 4)^(-1/2), and the overlap is 1 with probability 1/10.
    expected = (2 / math.sqrt(3) - 1) / 10
    undeclared = ld.enclose(build_single_row(build_prior(lambda k: Fraction(1, 10))), 10**8)
    assert undeclared.upper == math.inf and "unit_norm = True" in undeclared.reason
    declared = ld.enclose(build_single_row(build_prior(lambda k: Fraction(1, 10), unit_norm=True)), 10**8)
    assert [float(x) for x in (undeclared.lower, *declared)] == pytest.approx([expected] * 3, rel=1e-13)


@pytest.mark.parametrize("moment", [lambda k: Fraction(1, math.factorial(k + 1)), lambda k: -sympy.sqrt(2) / 2**k])
def test_impossible_overlap_moments_are_rejected(moment):
    with pytest.raises(ld.LowdegError, match="m_1"):
        ld.advantage(build_single_row(build_prior(moment)), 4)


@pytest.mark.parametrize(
    "expect",
    [lambda _, f: (f(0) + f(1)) / 2, lambda _, f: f(1) * (1 / 3), lambda _, f: float(f(1)) / 3],
    ids=["other law", "rounded probability", "float"],
)
def test_expect_must_match_the_moments(expect):
    with pytest.raises(ld.LowdegError, match=r"expect\(f\) of CustomPrior"):
        ld.advantage(build_single_row(build_prior(lambda k: Fraction(1, 3), expect=expect)), math.inf)


def test_expect_may_delegate_to_a_built_in_prior():
    sphere = ld.Sphere(3)
    prior = build_prior(lambda k: sphere.overlap_moments(k)[k], expect=lambda _, f: sphere.expect(f))
    # The overlap is uniform on [-1, 1].
    assert float(ld.advantage(build_single_row(prior), math.inf).squared) == pytest.approx(math.pi / 3, rel=1e-14)


@pytest.mark.parametrize(
    "convert", [float, Fraction, lambda x: Fraction(x) ** 2, mpmath.mpf, Decimal, sympy.Float, lambda x: x / sympy.pi]
)
def test_undeclared_floats_are_rejected_with_a_hint(convert):
    with pytest.raises(ld.LowdegError, match="float_tolerance"):
        ld.advantage(ld.SingleIndex(build_link(lambda j: convert(math.pi**-j)), ld.Sphere(10), 5), 4)


def test_exact_dyadic_moments_are_certified():
    arcsine = build_law(lambda k: 0 if k % 2 else Fraction(math.comb(k, k // 2), 2**k))
    assert ld.advantage(build_single_row(ld.Sphere(10), arcsine), 120).certified
    declared = build_link(lambda j: Fraction(0.1), float_tolerance=0)
    assert ld.advantage(ld.SingleIndex(declared, ld.Sphere(1), 1), 2, digits=18).excess > mpmath.mpf("0.1") - 1e-17


@pytest.mark.parametrize("convert", [float, Fraction])
def test_declared_floats_give_uncertified_digits(convert):
    link = build_link(lambda j: convert(3e-30 if j % 2 else 1 / 3), float_tolerance=1e-9)
    result = ld.advantage(ld.SingleIndex(link, ld.Sphere(10), 5), 2)
    assert not result.certified and result.excess_bounds is None and "float_tolerance" in repr(result)
    assert 5 <= result.digits <= 9 and str(result.excess) == f"{1 / 6:.{result.digits}f}"
    assert "floats" in ld.table(ld.SingleIndex(link, ld.Sphere("d"), 5), D=2, d=10, digits=3).note[0]
    with pytest.raises(ld.CertificationError, match="floats"):
        ld.boundary(ld.SingleIndex(link, ld.Sphere("d"), "d**x"), "x", D=4, growing="d")
    with pytest.raises(ld.CertificationError, match="b_1"):
        ld.advantage(ld.SingleIndex(link, ld.SparseNonnegative(10, 2), 5), 1)


def compute_uniform_moment(k):
    return 0 if k % 2 else 3 ** (k / 2) / (k + 1)


@pytest.mark.parametrize(
    "law",
    [
        build_law(compute_uniform_moment, float_tolerance=1e-14),
        ld.FromMoments(compute_uniform_moment, float_tolerance=1e-14),
        ld.FromMoments(map(compute_uniform_moment, range(5)), float_tolerance=1e-14),
    ],
)
def test_declared_float_moments_match_the_closed_form(law):
    result = ld.advantage(ld.PlantedDirection(law, ld.Sphere(10), 100), 4)
    assert not result.certified and 10 <= result.digits < 15
    assert float(result.excess) == pytest.approx(100 * 1.2**2 / (8 * 10 * 12), rel=1e-10)


def test_declared_float_overlap_moments_have_relative_error():
    prior = build_prior(lambda k: 1e-40 / 3, float_tolerance=1e-10)
    result = ld.advantage(build_single_row(prior), 2)
    assert not result.certified and float(result.excess) == pytest.approx(1e-40 / 24, rel=1e-7, abs=0)


def test_impossible_moments_are_rejected():
    with pytest.raises(ld.LowdegError, match="no law has these moments"):
        ld.advantage(build_single_row(ld.Sphere(10), build_law(lambda k: 0 if k % 2 else Fraction(2, k or 2))), 4)


@pytest.mark.parametrize("query", [ld.advantage, ld.enclose])
def test_link_weights_are_validated_beyond_the_summed_ones(query):
    link = build_link(lambda j: 10**900 if j == 700 else Fraction(1, 2**j))
    with pytest.raises(ld.LowdegError, match="b_700"):
        query(ld.SingleIndex(link, ld.Sphere(10**6), 100), 1000)


@pytest.mark.parametrize(
    "kernel",
    [
        lambda _, t: arb(1),
        lambda _, t: 1 / (1 - t / 2) if t < 2 else arb.pos_inf(),
        lambda _, t: 1 / (1 - t * (1 / 3)) if t < 3 else arb.pos_inf(),
        lambda _, t: 1 / (1 - float(t) / 3),
    ],
    ids=["constant", "other weights", "rounded constant", "float"],
)
@pytest.mark.parametrize("D", [1000, math.inf])
def test_kernel_must_match_the_weights(kernel, D):
    link = build_link(lambda j: Fraction(1, 3**j), kernel=kernel)
    with pytest.raises(ld.LowdegError, match=r"kernel\(t\) of CustomLink"):
        ld.advantage(ld.SingleIndex(link, ld.Sphere(100), 100), D)


def test_kernel_continued_past_its_pole_is_rejected():
    law = build_law(
        lambda k: 1,
        hermite_weights=lambda _, D: [(j + 1) * 2**j for j in range(D + 1)],
        kernel=lambda _, t: 1 / (1 - 2 * t) ** 2,
    )
    with pytest.raises(ld.LowdegError, match="diverges"):
        ld.advantage(ld.PlantedDirection(law, ld.FiniteSet([[1]]), 1), math.inf)


@pytest.mark.parametrize(
    ("parent", "hook"),
    [
        (ld.Rademacher, "moment"),
        (ld.Gaussian, "kernel"),
        (ld.AbsLink, "hermite_weights"),
        (ld.Sphere, "overlap_moments"),
    ],
)
def test_override_of_a_built_in_closed_form_is_rejected(parent, hook):
    with pytest.raises(ld.LowdegError, match=f"overrides {hook}"):
        type("Derived", (parent,), {hook: lambda self, k: 1})


@dataclass(frozen=True)
class CustomModel(ld.Model):
    x: object
    compute_rate: object

    def series(self):
        return ld.Overlap(ld.Exp(self.compute_rate(self.x)), ld.FiniteSet([[1]]))


@pytest.mark.parametrize("compute_rate", [lambda x: 7 if x == 2 else x, lambda x: 7 if 1 < x < 3 else x])
def test_table_follows_a_branch_on_a_parameter(compute_rate):
    table = ld.table(CustomModel("x", compute_rate), D=1, x=[1, 2, 3])
    assert (10**table.log10_excess).tolist() == pytest.approx([1, 7, 3])


def test_rounded_float_in_a_series_is_rejected():
    with pytest.raises(ld.LowdegError, match=r"series\(\) of CustomModel.*rounded float"):
        ld.advantage(CustomModel(2, math.sqrt), 1)


def test_series_of_the_wrong_type_is_rejected():
    with pytest.raises(ld.LowdegError, match="must return"):
        ld.advantage(type("ListModel", (ld.Model,), {"series": lambda self: [1, 2]})(), 1)


def test_built_in_kernels_take_plain_numbers():
    # Mehler's formula at t = 1/2.
    expected = (math.exp(1 / 3) + math.exp(-1)) / math.sqrt(3)
    assert float(ld.Rademacher().kernel(0.5)) == pytest.approx(expected, rel=1e-15)
    assert float(ld.SignLink().kernel("1/2")) == pytest.approx(4 / 3, rel=1e-15)
    with pytest.raises(ld.LowdegError, match="no closed form"):
        ld.Laplace().kernel(0.5)


@pytest.mark.parametrize("prior", [ld.Sphere(100), ld.Hypercube(100), ld.SparseSigned(100, 3)], ids=str)
def test_built_in_expect_rejects_an_arbitrary_function(prior):
    with pytest.raises(ld.LowdegError, match="overlap_moments"):
        prior.expect(lambda t: t * t)


def test_huge_and_infinite_bounds_accept_format_specifications():
    bounds = ld.enclose(ld.PlantedDirection(ld.SparseRademacher(0.01), ld.Sphere(10), 1e40), 10**25)
    for bound, round_outward in zip(bounds, (math.floor, math.ceil), strict=True):
        mantissa, exponent = str(bound).split("e")
        assert int(exponent) > 10**20
        assert f"{bound:.3e}" == f"{round_outward(Fraction(mantissa) * 1000) / 1000:.3f}e{exponent}"
    infinite = ld.advantage(ld.PlantedDirection(ld.Rademacher(), ld.Sphere(2), 10), math.inf).excess
    assert f"{infinite:.3e}" == f"{pickle.loads(pickle.dumps(infinite)):.3e}" == "inf"
