import math
import re
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations

import mpmath
import numpy as np
import oracles
import pytest
import sympy
from scipy import stats

import lowdeg as ld


def build_report(mu, d, n, D):
    return ld.explain(ld.PlantedDirection(mu, ld.Sphere(d), n), D)


def list_warning_kinds(report):
    assert not re.search(r"hard|easy", str(report), re.IGNORECASE)
    assert {"conjectured", "unknown"} <= dict(report.lines).keys()
    return [warning.kind for warning in report.warnings]


@dataclass(frozen=True)
class SpikedGinibre(ld.Model):
    snr: object
    prior: ld.Prior
    signal = "snr"

    def series(self):
        return ld.Overlap(ld.Exp(self.snr**2 * self.prior.dimension), self.prior, stride=2)


@dataclass(frozen=True)
class SignRows(ld.Model):
    n: object
    signal = "n"

    def series(self):
        return ld.Overlap(ld.Power(ld.Rademacher(), self.n), ld.Sphere(10))


@dataclass(frozen=True)
class NoiseAsSignal(ld.Model):
    sigma: object
    signal = "sigma"

    def series(self):
        return ld.Overlap(ld.Exp(1 / self.sigma**2), ld.Sphere(10), stride=2)


def test_rare_event_warning_quotes_truncated_excess():
    report = build_report(ld.Laplace(), 10**4, 1, 128)
    assert f"{report.excess:.1e}" == "1.7e+27"
    assert list_warning_kinds(report) == ["rare event"]
    size, after = re.search(r"truncated\((\S+)\).* to (\S+)\. ", report.warnings[0].text).groups()
    truncated = ld.PlantedDirection(ld.Laplace().truncated(size), ld.Sphere(10**4), 1)
    assert after == str(ld.advantage(truncated, 128, digits=3).excess)
    assert float(after) < 1e-3
    assert np.exp(-np.sqrt(2) * float(size)) <= 0.05


def test_lattice_warning_for_noiseless_discrete_law():
    report = build_report(ld.Rademacher(), 80, 120, 4)
    assert f"{report.excess:.3f}" == "0.009"
    assert list_warning_kinds(report) == ["lattice"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mu", "d", "n", "expected"),
    [
        (ld.SparseRademacher(0.01).smoothed(0.1), 10**6, 10**6, []),
        (ld.SparseRademacher(0.01).smoothed(0.1), 10**3, 10**6, []),
        (ld.BernoulliGaussian(0.1), 10**3, 10**6, []),
        (ld.Uniform(), 10**4, 10**6, []),
        (ld.Laplace(), 100, 10**6, []),
        (ld.Gaussian(0, 1), 10, 10**6, []),
        (ld.Gaussian(0, 2), 10**6, 100, []),
        (ld.Gaussian(0, 2), 100, 10**4, ["variance"]),
        (ld.Gaussian(0.5, 0.75), 100, 10**4, ["mean"]),
        (ld.SparseRademacher(1e-9), 10**4, 100, ["rare event", "lattice"]),
        (ld.SparseRademacher(1e-4), 10**4, 10**6, ["lattice"]),
    ],
    ids=str,
)
def test_warning_kinds_by_model(mu, d, n, expected):
    assert list_warning_kinds(build_report(mu, d, n, 32)) == expected


@pytest.mark.slow
def test_sampling_noise_warning():
    samples = np.random.default_rng(1).standard_normal(2000)
    assert list_warning_kinds(build_report(ld.Empirical(samples), 10**6, 1000, 8)) == ["sampling noise"]
    family = ld.PlantedDirection(ld.Empirical(samples), ld.Sphere("d"), "n")
    assert "sampling noise" in str(ld.threshold(family, "d", D=8, n=10**9))
    with pytest.raises(ld.LowdegError, match="sampling noise"):
        ld.boundary(family, "beta", D=8, d="n**beta")


@pytest.mark.slow
@pytest.mark.parametrize("D", [8, 40, 90])
def test_report_values_match_exact_terms(D):
    report = build_report(ld.SparseRademacher(0.1), 300, 1000, D)
    weights = oracles.compute_weights_from_moments(oracles.build_sparse_moments(Fraction(1, 10)), 200)
    terms = oracles.compute_exact_terms(weights, oracles.compute_sphere_moments(300, 200), 1000)
    assert report.k_star == 4
    assert report.leading_term.subs({"rho": sympy.Rational(1, 10), "d": 300, "n": 1000}) == terms[4]
    assert report.dominant_degree == max(range(1, D + 1), key=terms.__getitem__)
    assert report.passing_degree == next(k for k in range(201) if sum(terms[1 : k + 1]) > 1)
    side, gap = re.search(r"(more than|at least) (\S+) null", dict(report.lines)["proved"]).groups()
    excess = sum(terms[1 : D + 1])
    assert side == ("at least" if excess > 1 else "more than")
    assert (Fraction(gap) ** 2 <= excess) == (excess > 1)


def test_odd_first_weight_leads_with_two_rows():
    report = build_report(ld.Exponential(), 50, 100, 6)
    assert report.k_star == 3
    assert "2 rows of degree 3" in dict(report.lines)["leading term"]


@pytest.mark.slow
def test_quadrature_results_are_not_certified():
    model = ld.PlantedDirection(ld.FromDensity(lambda x: mpmath.mpf(1) / 4, (-2, 2)), ld.Sphere("d"), 100)
    assert "proved" not in str(ld.explain(model, 4, d=10**4))
    assert "proved" not in str(ld.threshold(model, "d", D=4))
    for query in (lambda: ld.enclose(model, 4, d=9), lambda: ld.spectral_limit(model, 9, 2, d=9)):
        with pytest.raises(ld.CertificationError, match="quadrature"):
            query()


def test_html_is_escaped():
    class ScriptReprLaw(ld.Rademacher):
        def __repr__(self):
            return "<script>"

    assert "<script>" not in build_report(ScriptReprLaw(), 80, 120, 4)._repr_html_()


@pytest.mark.slow
def test_truncation_warning_uses_requested_degree():
    (warning,) = ld.explain(ld.PlantedDirection(ld.Laplace(), ld.Sphere(3000), 1e4), 4000).warnings
    assert re.search(r"at D = 4000 from \S+ to 1\.8\de\+1222", warning.text)
    assert "inflated" in warning.text and "only because" not in warning.text


@pytest.mark.slow
def test_truncation_warning_names_lower_degree():
    (warning,) = ld.explain(ld.PlantedDirection(ld.BernoulliGaussian(1e-4), ld.Sphere(1000), 10), 3000).warnings
    assert "So the excess at D = 1024 is" in warning.text and "not evaluated at D = 3000" in warning.text


@pytest.mark.parametrize(("p", "q"), [("0.01", "1e-6"), ("0.99", "1 - 1e-6")])
def test_rare_subgraph_warning(p, q):
    assert [x.kind for x in ld.explain(ld.PlantedDenseSubgraph(1e12, 20, p, q), 100).warnings] == ["rare event"]


@pytest.mark.parametrize("model", [ld.PlantedClique(1e4, 500), ld.PlantedDenseSubgraph(1e4, 500, 0.2, 0.1)], ids=str)
def test_no_warning_for_typical_subgraphs(model):
    report = ld.explain(model, 30)
    assert report.excess > 1 and report.warnings == ()


def test_excess_without_rare_subgraphs_matches_enumeration():
    n, k, p, q, D = 30, 5, 0.1, 1e-4, 6
    graphs = (edges for j in range(1, D + 1) for edges in combinations(combinations(range(k), 2), j))
    counts = Counter((len(set().union(*edges)), len(edges)) for edges in graphs)
    expected = sum(
        count * ((p - q) ** 2 / (q * (1 - q))) ** j * math.comb(k, v) / math.comb(n, v)
        for (v, j), count in counts.items()
        if count * p**j > 0.05
    )
    (warning,) = ld.explain(ld.PlantedDenseSubgraph(n, k, p, q), D).warnings
    assert float(re.search(r"about (\S+)\.$", warning.text)[1]) == float(f"{expected:.1e}")


@pytest.mark.parametrize("sign", [1, -1])
def test_gap_preserves_sign_of_even_signal(sign):
    gap = ld.explain(SpikedGinibre(sign * 0.5, ld.Sphere(1000)), 8).gap
    assert (gap.statistical, gap.computational) == (sign * Fraction("0.614"), sign * Fraction("0.620"))
    assert "only a lower bound on the statistical threshold" in str(gap)


@pytest.mark.slow
def test_user_model_count_is_searched_as_integer():
    # At D = 4 the excess is n / 240. chi^2 is infinite from n = d - 1.
    assert ld.threshold(SignRows("n"), "n", D=4).upper == 241
    assert ld.explain(SignRows(5), 4).gap.computational == 241


def test_decreasing_signal_has_no_gap():
    report = ld.explain(NoiseAsSignal(2), 4)
    assert report.gap is None and "does not rise" in dict(report.lines)["gap"]


def test_report_mentions_counterexamples_and_terms_above_degree():
    lines = dict(ld.explain(ld.PlantedDirection(ld.Rademacher(), ld.Sphere(80), 120), 3).lines)
    assert "counterexamples" in lines["conjectured"]
    assert "above D = 3" in lines["leading term"]


@pytest.mark.parametrize("distribution", [stats.binom(4, 0.5), stats.poisson(3)], ids=["finite", "infinite"])
def test_lattice_warning_for_standardized_scipy_law(distribution):
    model = ld.PlantedDirection(ld.as_law(distribution).standardized(), ld.Sphere(1000), 100)
    assert "lattice" in [warning.kind for warning in ld.explain(model, 4).warnings]
