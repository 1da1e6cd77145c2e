"""D = infinity, against closed forms, sums over every pair of vectors, and mpmath's quadrature."""

import json
import math
import random
from collections import Counter
from fractions import Fraction
from itertools import product

import mpmath
import numpy as np
import pytest
import scipy.stats
import sympy
from flint import arb

import lowdeg as ld
from lowdeg.plot.canvas import create_axes
from lowdeg.report import render

INF = math.inf


@pytest.fixture(autouse=True)
def set_mpmath_precision():
    with mpmath.workdps(50):
        yield


def is_expected_enclosed(model, expected, digits=30):
    result = ld.advantage(model, INF, digits=digits)
    lower, upper = result.excess_bounds
    tolerance = abs(expected) * mpmath.mpf(10) ** -(digits + 8)
    return lower - tolerance <= expected <= upper + tolerance and upper - lower <= expected * mpmath.mpf(10) ** -digits


def build_planted_model(mu, d, n):
    return ld.PlantedDirection(mu, ld.Sphere(d), n)


@pytest.mark.parametrize("d", [1, 2, 3, 4, 50, 3000])
@pytest.mark.parametrize("snr", ["0.001", "0.9", "1.3"])
def test_spherical_wigner_matches_hyp1f1(snr, d):
    expected = mpmath.hyp1f1(0.5, mpmath.mpf(d) / 2, mpmath.mpf(snr) ** 2 * d / 2) - 1
    assert is_expected_enclosed(ld.SpikedWigner(snr, ld.Sphere(d)), expected)


@pytest.mark.parametrize(("beta", "d", "n"), [("0.5", 2, 7), ("-0.9", 30, 100), ("1", 12, 10), ("1", 500, 100)])
def test_spherical_wishart_matches_hyp2f1(beta, d, n):
    expected = mpmath.hyp2f1(mpmath.mpf(n) / 2, 0.5, mpmath.mpf(d) / 2, mpmath.mpf(beta) ** 2) - 1
    assert is_expected_enclosed(ld.SpikedWishart(beta, ld.Sphere(d), n), expected)


@pytest.mark.parametrize(
    ("mu", "atoms", "weights", "d", "n"),
    [
        (ld.Rademacher(), [-1, 1], [0.5, 0.5], 7, 5),
        (ld.SparseRademacher(0.25), [-2, 0, 2], [0.125, 0.75, 0.125], 40, 30),
        (ld.Discrete([-0.5, 3], [0.75, 0.25]), [-0.5, 3], [0.75, 0.25], 9, 3),
    ],
)
@pytest.mark.slow
def test_discrete_laws_match_mehler_formula(mu, atoms, weights, d, n):
    def evaluate_integrand(angle):
        t, cosine = mpmath.sin(abs(angle)), mpmath.cos(angle)
        # A negative overlap is a positive one with the second atom mirrored, which does not cancel.
        mirrored = [mpmath.sign(angle) * x for x in atoms]
        pairs = product(zip(atoms, weights, strict=True), zip(mirrored, weights, strict=True))
        kernel = sum(
            v * w * mpmath.exp(x * y * t / (1 + t) - ((x - y) * t / cosine) ** 2 / 2) for (x, v), (y, w) in pairs
        )
        return kernel**n * cosine ** (d - 2 - n)

    edge = mpmath.pi / 2 - mpmath.mpf(10) ** -22
    expected = (
        mpmath.quad(evaluate_integrand, mpmath.linspace(-edge, edge, 13)) / mpmath.beta(0.5, mpmath.mpf(d - 1) / 2) - 1
    )
    assert float(ld.advantage(build_planted_model(mu, d, n), INF).excess / expected) == pytest.approx(1, abs=1e-14)


@pytest.mark.parametrize(
    ("prior", "entries", "d", "s"),
    [
        (ld.Hypercube(5), (-1, 1), 5, 5),
        (ld.SparseSigned(6, 3), (-1, 0, 1), 6, 3),
        (ld.SparseSigned(6, 5), (-1, 0, 1), 6, 5),
        (ld.SparseNonnegative(7, 5), (0, 1), 7, 5),
    ],
)
@pytest.mark.slow
def test_discrete_priors_match_pair_enumeration(prior, entries, d, s):
    vectors = np.array([x for x in product(entries, repeat=d) if np.count_nonzero(x) == s])
    pairs = Counter((vectors @ vectors.T).ravel().tolist())

    def compute_mean(function):
        return sum(count * function(mpmath.mpf(x) / s) for x, count in pairs.items()) / len(vectors) ** 2 - 1

    assert is_expected_enclosed(ld.TensorPCA(3, prior), compute_mean(lambda t: mpmath.exp(9 * t**3)))
    assert is_expected_enclosed(
        ld.SingleIndex(ld.SignLink(), prior, 4), compute_mean(lambda t: (1 + 2 * mpmath.asin(t) / mpmath.pi) ** 4)
    )
    equivalent_prior = (
        ld.FiniteSet([[f"{x}/sqrt({s})" for x in vector] for vector in vectors]) if len(vectors) < 40 else prior
    )
    assert is_expected_enclosed(
        ld.SpikedWishart(0.5, equivalent_prior, 6), compute_mean(lambda t: (1 - t * t / 4) ** -3)
    )


@pytest.mark.parametrize("snr", ["0.7", "1.2"])
@pytest.mark.slow
def test_lattice_quadrature_matches_direct_sum(snr):
    d, mass, total = 20001, mpmath.mpf(2) ** -20001, 0
    for heads in range(d + 1):
        total += mass * mpmath.exp(mpmath.mpf(snr) ** 2 * (2 * heads - d) ** 2 / (2 * d))
        mass = mass * (d - heads) / (heads + 1)
    assert is_expected_enclosed(ld.SpikedWigner(snr, ld.Hypercube(d)), total - 1, 20)


def test_sparse_signed_prior_with_large_support():
    """With exp(rate t), the mean over V signs is cosh(rate / s)^V."""

    class Shifted(ld.Model):
        def series(self):
            return ld.Overlap(ld.Exp(150), ld.SparseSigned(2000, 400))

    probabilities = (Fraction(math.comb(400, v) * math.comb(1600, 400 - v), math.comb(2000, 400)) for v in range(401))
    assert is_expected_enclosed(
        Shifted(), sum(mpmath.cosh(0.375) ** v * p.numerator / p.denominator for v, p in enumerate(probabilities)) - 1
    )


@pytest.mark.parametrize(
    ("model", "is_infinite"),
    [
        (build_planted_model(ld.Rademacher(), 10**6 + 1, 10**6), True),
        (build_planted_model(ld.Rademacher(), 10**6 + 2, 10**6), False),
        (build_planted_model(ld.GaussHermite(4), 11, 10), True),
        (build_planted_model(ld.GaussHermite(4), 12, 10), False),
        (build_planted_model(ld.Mixture([ld.Rademacher(), ld.Uniform()], [0.5, 0.5]), 11, 10), True),
        (build_planted_model(ld.Rademacher().smoothed(1e-3), 2, 10), False),
        (build_planted_model(ld.Laplace(), 1e30, 1), True),
        (build_planted_model(ld.Exponential().smoothed(0.99), 1e30, 1), True),
        (build_planted_model(ld.StudentT(5), 1e30, 1), True),
        (build_planted_model(ld.as_law(scipy.stats.logistic()).standardized(), 1e30, 1), True),
        (build_planted_model(ld.BernoulliGaussian(0.499), 1e30, 1), True),
        (build_planted_model(ld.BernoulliGaussian(0.5), 1e30, 1), False),
        (build_planted_model(ld.Gaussian(0.1, 2), 1e30, 1), True),
        (ld.SingleIndex(ld.AbsLink(), ld.Sphere(21), 10), True),
        (ld.SingleIndex(ld.AbsLink(), ld.Sphere(22), 10), False),
        (ld.SingleIndex(ld.LinearLink(0), ld.Hypercube(1e30), 1), True),
        (ld.PlantedDirection(ld.Rademacher(), ld.FromOverlap(ld.Discrete([0, 0.5], [0.5, 0.5])), 9), False),
    ],
    ids=str,
)
def test_divergence_classification(model, is_infinite):
    result = ld.advantage(model, INF, digits=6)
    assert (result.excess == INF, result.certified) == (is_infinite, True)
    assert ld.advantage(model, 4).excess <= result.excess_bounds[1]


@pytest.mark.parametrize(
    "model",
    [
        build_planted_model(ld.Gaussian(), 2, 1e30),
        ld.TensorPCA(0, ld.Sphere(3)),
        ld.SingleIndex(ld.SignLink(), ld.Sphere(5), 1),
        ld.PlantedDenseSubgraph(9, 4, 0.3, 0.3),
    ],
    ids=str,
)
def test_zeros_are_exact(model):
    assert ld.advantage(model, INF).excess == 0


def generate_model(rng):
    d, fraction = rng.randrange(60, 400), Fraction(rng.randrange(5, 95), 100)
    prior = rng.choice([ld.Sphere(d), ld.Hypercube(d), ld.SparseSigned(d, 9), ld.SparseNonnegative(d, 20)])
    noisy = rng.choice(
        [ld.SparseRademacher(fraction), ld.Uniform(), ld.Discrete([-1, 2], [fraction, 1 - fraction])]
    ).smoothed(0.4)
    return rng.choice(
        [
            ld.PlantedDirection(noisy, prior, rng.randrange(1, 12)),
            ld.PlantedDirection(noisy, prior, rng.randrange(1, 12)),
            ld.TensorPCA(9 * fraction, prior, rng.choice([2, 3, 4])),
            ld.SpikedWigner(fraction / 2, prior),
            ld.SpikedWishart(fraction - Fraction(1, 2), prior, d),
            ld.SingleIndex(ld.LinearLink(1 + fraction), prior, 15),
            ld.PlantedDenseSubgraph(d, 12, fraction, 0.3),
        ]
    )


@pytest.mark.parametrize("seed", range(30))
def test_finite_degrees_converge_to_infinite_sum(seed):
    model = generate_model(random.Random(seed))
    values = [ld.advantage(model, D).excess for D in (2, 6, 400, INF)]
    assert values[0] <= values[1] <= values[3] * (1 + 1e-14)
    assert str(values[2]) == str(values[3])


def test_law_without_closed_form_kernel():
    model = build_planted_model(ld.Laplace().truncated(3), 1000, 100)
    assert str(ld.advantage(model, INF).excess) == str(ld.advantage(model, 400).excess)
    # On two points, the overlap is 1 or -1, and phi(1) is the integral of the density squared over the Gaussian's.
    kernel_at_one = mpmath.quad(lambda x: 1 / (12 * mpmath.npdf(x)), [-mpmath.sqrt(3), mpmath.sqrt(3)])
    assert is_expected_enclosed(build_planted_model(ld.Uniform(), 1, 3), kernel_at_one**3 - 1)
    with pytest.raises(ld.CertificationError, match="no closed form"):
        ld.advantage(build_planted_model(ld.Laplace().truncated(3), 10, 100), INF)
    with pytest.raises(ld.CertificationError, match="no bound"):
        ld.advantage(build_planted_model(ld.FromMoments([1, 0, 2]), 10, 100), INF)
    assert ld.enclose(build_planted_model(ld.Laplace().truncated(3), 10, 100), INF).reason


class OrthogonalPair(ld.Prior):
    """One of two orthogonal vectors."""

    def overlap_moments(self, D):
        return [1] + [Fraction(1, 2)] * D


class OrthogonalPairWithExpectation(OrthogonalPair):
    def expect(self, f):
        return (f(0) + f(1)) / 2


class NarrowGaussian(ld.Law):
    def moment(self, k):
        return ld.Gaussian(0, 0.5).moment(k)

    def kernel(self, t):
        return (1 - t * t / 4).rsqrt() if t < 2 else arb.pos_inf()


def test_user_kernel_and_expect_hooks():
    assert is_expected_enclosed(
        ld.PlantedDirection(NarrowGaussian(), OrthogonalPairWithExpectation(), 2), mpmath.mpf(1) / 6
    )
    assert is_expected_enclosed(build_planted_model(NarrowGaussian(), 9, 4), mpmath.hyp2f1(2, 0.5, 4.5, 0.25) - 1)
    assert ld.advantage(ld.PlantedDirection(ld.Rademacher(), OrthogonalPairWithExpectation(), 2), INF).excess == INF
    with pytest.raises(ld.LowdegError, match=r"no expect\(f\)"):
        ld.advantage(ld.PlantedDirection(NarrowGaussian(), OrthogonalPair(), 2), INF)


@pytest.mark.parametrize("infinity", [np.inf, "inf", " Infinity", mpmath.inf, sympy.oo], ids=repr)
def test_infinite_degree_input_types(infinity):
    assert ld.advantage(ld.PlantedClique(4, 2), infinity).D == INF


def test_table_with_finite_and_infinite_degrees():
    frame = ld.table(ld.SpikedWishart(1, ld.Sphere("d"), 2), d=[3, 5], D=[2, INF], digits=5)
    assert frame.D.tolist() == [2, INF, 2, INF]
    # With n = 2 and d = 5, 1 + chi^2 = E 1 / (1 - t^2) = 3 / 2.
    assert frame.log10_excess.tolist() == pytest.approx([math.log10(1 / 3), INF, math.log10(1 / 5), math.log10(1 / 2)])
    assert render(frame, "csv").splitlines()[2] == "3,inf,inf,inf,inf,inf"
    assert json.loads(render(frame, "json"))[1]["D"] == "Infinity"
    assert r"$3$ & $0.33333$ & $\infty$" in ld.report.latex(frame)


@pytest.mark.slow
def test_chi_squared_and_low_degree_crossings():
    """The threshold of tensor PCA is at d^(1/2) for D = infinity, and at d^(3/4) for a constant D."""
    frame = ld.thresholds(ld.TensorPCA("tau", ld.Sphere("d")), "tau", D=[8, INF], d=[1e12, 1e16], digits=5)
    assert set(frame.status) == {"monotone"}
    assert np.log10(frame.lower).diff()[1::2].tolist() == pytest.approx([3, 2], abs=1e-3)
    assert ld.threshold(build_planted_model(ld.Rademacher(), "d", 1000), "d", D=INF).lower == 1001


@pytest.mark.slow
def test_explain_reports_statistical_computational_gap():
    model = ld.PlantedClique(1e6, 100)
    report, family = ld.explain(model, 8), ld.PlantedClique(1e6, "k")
    assert report.gap == ("k", *(ld.threshold(family, "k", D=D).upper for D in (INF, 8)), 8)
    assert 0.8 < report.gap.statistical / (2 * math.log2(1e6)) < 1
    assert "chi^2 does not rule out" in dict(report.lines)["gap"]
    # The excess is just under 1 / 4, so the total variation is at most 1 / 4.
    assert "at least 0.750" in str(ld.explain(ld.SpikedWigner(0.5999, ld.Sphere(1e30)), INF))
    assert "bounds no test" in str(ld.explain(build_planted_model(ld.Laplace(), 10, 5), INF))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: ld.formula(x, INF),
        lambda x: ld.exponent(x, INF, k="n**0.5"),
        lambda x: ld.plot.terms(x, INF, n=9, k=3),
        lambda x: ld.simulate.advantage(x, INF, n=9, k=3),
        lambda x: ld.table(x, D=[2, INF], n=9, k="D"),
        lambda x: ld.advantage(x, -INF, n=9, k=3),
        lambda x: ld.advantage(x, 2, n=INF, k=3),
    ],
)
def test_unsupported_infinite_arguments_are_rejected(call):
    with pytest.raises(ld.LowdegError, match=r"finite|not inf"):
        call(ld.PlantedClique("n", "k"))


def test_phase_diagram_draws_statistical_threshold():
    """At D = infinity, the threshold of planted clique is near k = 2 log2(n)."""
    family, sizes = ld.PlantedClique("2**bits", "k"), range(2, 120)
    ax = ld.plot.phase_diagram(
        family, "bits", "k", bits=[20, 30, 40], k=sizes, D=[6, INF], ax=create_axes("double", False)
    )
    (line,) = (x for x in ax.lines if x.get_marker() == "s")
    expected = [ld.threshold(family, "k", D=INF, bits=bits).lower + 0.5 for bits in (20, 30, 40)]
    assert line.get_ydata().tolist() == expected == pytest.approx([40, 60, 80], abs=9)
    redrawn_ax = ld.plot.phase_diagram(ld.plot.data(ax), "bits", "k", ax=create_axes("double", False))
    assert redrawn_ax.lines[0].get_ydata().tolist() == expected


def test_plot_draws_infinite_excess_on_separate_row():
    ax = ld.plot.advantage(
        build_planted_model(ld.Rademacher(), "d", 10), D=INF, d=[10, 11, 12, 13], ax=create_axes("single", False)
    )
    rows = {label.get_text(): label.get_position()[1] for label in ax.get_yticklabels()}
    assert ax.lines[-1].get_xydata().tolist() == [[10, rows[r"$\infty$"]], [11, rows[r"$\infty$"]]]


def test_cli_infinite_degree(run_cli):
    status, out, _ = run_cli("table --model 'PlantedClique(4, 2)' -D 1,inf")
    assert (status, out.split()[-6:]) == (0, ["1", "0.166667", "1.16667", "inf", "0.166667", "1.16667"])
    assert "proved infinite" in run_cli("advantage --mu 'Laplace()' -n 1 -d 9 -D inf")[1]
    assert run_cli("advantage --mu 'Laplace()' -n 1 -d 9 -D inf --format csv")[1].endswith("inf,inf,inf,inf\n")
