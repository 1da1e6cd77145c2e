"""Envelopes, bounds for all sizes, verdicts and growing-degree boundaries, against exact and certified values."""

import math
import random
import shutil
import subprocess
from dataclasses import dataclass
from fractions import Fraction

import mpmath
import oracles
import pytest
import sympy
from catalogue import LAWS, PRIORS
from flint import arb
from scipy import stats

import lowdeg as ld
from lowdeg._expressions import approximate
from lowdeg._numeric import use_precision
from lowdeg.priors.envelope import evaluate_tau
from lowdeg.series.overlap.theorem import compute_tail_constant

SPHERE = ld.Sphere("d")
SPARSE_VECTOR = ld.PlantedDirection(ld.SparseRademacher("rho"), SPHERE, "n")
LAPLACE = ld.PlantedDirection(ld.Laplace(), SPHERE, "n")
TENSOR, WIGNER, WISHART = (
    ld.TensorPCA("tau", SPHERE),
    ld.SpikedWigner("snr", SPHERE),
    ld.SpikedWishart("beta", SPHERE, "n"),
)
SPARSE_PCA = ld.SpikedWishart(1, ld.SparseSigned("d", "s"), "n")
alpha, beta, c, d, D, delta, n, rho, s, sigma, snr, tau = sympy.symbols("alpha beta c d D delta n rho s sigma snr tau")

DERIVED_LAWS = [
    ld.Laplace().smoothed(0.3).standardized(),
    ld.Mixture([ld.Exponential(), ld.Gaussian(1, 3)], [0.5, 0.5]).standardized(),
    ld.Mixture([ld.Laplace(), ld.Uniform()], [0.1, 0.9]),
    ld.Laplace().truncated(3),
    ld.Empirical(range(-7, 30)),
    ld.GaussianMixture(range(13), [2] * 13, ["1/13"] * 13),
    *(
        ld.as_law(x)
        for x in (
            *(stats.gamma(5), stats.chi2(3), stats.poisson(4), stats.skellam(1, 2), stats.geom(0.3), stats.logistic()),
            *(
                stats.halfnorm(),
                stats.rayleigh(),
                stats.weibull_min(0.5),
                stats.weibull_min(4),
                stats.beta(2, 3, -5, 2),
            ),
        )
    ),
]
ENVELOPE_LAWS = [law for law, _ in LAWS if law._max_degree is None and not isinstance(law, ld.FromMoments)]
LINKS = [ld.AbsLink(), ld.SignLink(), ld.LinearLink(2)]
PRIOR_FAMILIES = [SPHERE, ld.Hypercube("d"), ld.SparseSigned("d", "s"), ld.SparseNonnegative("d", "s")]


def build_model(mu, prior):
    return (ld.SingleIndex if isinstance(mu, ld.Link) else ld.PlantedDirection)(mu, prior, "n")


def evaluate_bound(bound, point):
    """Return the upper bound at `point`, or None if a condition fails there."""
    values = {sympy.Symbol(name): sympy.Float(value, 60) for name, value in point.items()}
    return bound.upper.subs(values).evalf(30) if all(x.subs(values) for x in bound.conditions) else None


@pytest.mark.parametrize("mu", [*ENVELOPE_LAWS, *DERIVED_LAWS, *LINKS], ids=lambda x: str(x)[:60])
def test_weight_envelope_dominates_the_weights(mu):
    weights = mu._enclose_coefficients(80, 64)
    with use_precision(128):
        for j0 in (2, 6, 30):
            terms = [[approximate(x, 128) for x in term] for term in mu._get_envelope(j0).terms]
            for j in range(j0, 81):
                assert sum(B * (R * arb(j) ** gamma) ** j for B, R, gamma in terms).upper() >= weights[j].lower()


def test_laplace_lower_envelope_holds():
    weights = oracles.compute_weights_from_moments(
        lambda k: 0 if k % 2 else Fraction(math.factorial(k), 2 ** (k // 2)), 60
    )
    B, R, gamma = map(float, ld.Laplace()._get_lower_envelope())
    assert all(weights[j] >= B * (R * j**gamma) ** j for j in range(4, 61, 2))


def list_random_priors():
    rng = random.Random(1)
    for _ in range(12):
        dimension = round(10 ** rng.uniform(0, 5))
        sparsity = max(1, round(dimension ** rng.random()))
        yield from (
            family.at({x: {"d": dimension, "s": sparsity}[x] for x in family.free_parameters})
            for family in PRIOR_FAMILIES
        )


@pytest.mark.parametrize(
    "prior", [*(x for x, *_ in PRIORS if x.unit_norm), *list_random_priors()], ids=lambda x: str(x)[:60]
)
def test_moment_bounds_enclose_the_moments(prior):
    envelope = prior._get_envelope()
    with use_precision(128):
        for k, moment in list(enumerate(prior._enclose_coefficients(60, 128)))[1:]:
            upper = approximate(envelope.scale * evaluate_tau(envelope, Fraction(k)) ** k)
            assert upper.upper() >= moment.lower()
            for bound in prior._list_moment_lower_bounds() if k % 2 == 0 else ():
                if bound.max_order is None or k <= bound.max_order:
                    assert approximate(bound.scale * bound.compute_base(Fraction(k)) ** k).lower() <= moment.upper()


@pytest.mark.parametrize(("gamma", "j0"), [(0, 6), (1, 4), (1, 6), (3, 2)])
def test_tail_constant_matches_its_series(gamma, j0):
    expected = sum(j ** (gamma * j0) * 2.0 ** (j0 - j) for j in range(j0, 400))
    assert compute_tail_constant(Fraction(gamma), j0) == pytest.approx(expected, rel=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("prior", PRIOR_FAMILIES, ids=str)
@pytest.mark.parametrize("mu", [*ENVELOPE_LAWS, *DERIVED_LAWS[:4], *LINKS], ids=lambda x: str(x)[:60])
def test_bound_dominates_the_certified_excess(mu, prior):
    """n is near the largest value that the conditions allow, where the bound is tightest."""
    bound, rng = ld.derive_bound(model := build_model(mu, prior)), random.Random(f"{mu}{prior}")
    for _ in range(2):
        sizes = {
            "d": (dimension := 10 ** rng.randrange(40, 60)),
            "s": math.isqrt(dimension) * 10 ** rng.randrange(-5, 5),
        }
        point = {name: sizes[name] for name in prior.free_parameters} | {"D": rng.randrange(1, 60), "n": 1}
        ratio = max(float(x.lhs.subs(point)) for x in bound.conditions if x.has(n)) if bound.upper != 0 else 1
        point["n"] = max(1, int(rng.uniform(0.01, 0.9) / ratio))
        excess = ld.advantage(model, params={x: y for x, y in point.items() if x != "D"}, D=point["D"], digits=6).excess
        assert excess <= evaluate_bound(bound, point)


@pytest.mark.parametrize("prior", [*PRIOR_FAMILIES, ld.FiniteSet([[1, 0], [0, 1]])], ids=str)
@pytest.mark.parametrize("order", [2, 3, 4])
def test_tensor_bound_dominates_the_certified_excess(prior, order):
    model = ld.TensorPCA("tau", prior, order)
    bound, point = ld.derive_bound(model), {x: {"d": 10**6, "s": 300}[x] for x in prior.free_parameters}
    ratio = max(float(x.lhs.subs(point | {"D": 30, "tau": 1})) for x in bound.conditions)
    for fraction in (0.01, 0.5, 0.95):
        point["tau"] = round(math.sqrt(fraction / ratio), 6)
        assert ld.advantage(model, 30, params=point).excess <= evaluate_bound(bound, point | {"D": 30})


@pytest.mark.parametrize(
    ("model", "expected_ratio", "expected_corollary"),
    [
        (
            SPARSE_VECTOR,
            4 * n * (1 / rho - 3) ** 2 / 24 * D / (sympy.E * d**2),
            [(n * D, rho**2 * d**2), (D, rho**2 * d)],
        ),
        (LAPLACE, 3 * n * D / (2 * sympy.E * d**2), [(n * D, d**2), (D**3, d)]),
        (build_model(ld.GaussHermite(3), SPHERE), 6 * n / 20 * (D / sympy.E) ** 2 / d**3, [(n * D**2, d**3), (D, d)]),
        (TENSOR, tau**2 * sympy.sqrt(27) * sympy.sqrt(D / sympy.E) / d ** sympy.Rational(3, 2), [(tau**4 * D, d**3)]),
        (WIGNER, snr**2, [(snr, 1)]),
        (WISHART, beta**2 * n / d, [(beta**2 * n, d), (beta**2 * D, d)]),
        (SPARSE_PCA, None, [(n * D, s**2), (n, d), (D, s)]),
    ],
    ids=["sparse vector", "Laplace", "GaussHermite", "tensor", "Wigner", "Wishart", "sparse PCA"],
)
def test_known_constants_and_corollaries(model, expected_ratio, expected_corollary):
    bound = ld.derive_bound(model)
    assert bound.sharp_ratio is expected_ratio or sympy.simplify(bound.sharp_ratio - expected_ratio) == 0
    assert {(x.lhs, x.rhs) for x in bound.corollary} == {(left, c * right) for left, right in expected_corollary}
    assert bound.assumptions == ()


@pytest.mark.parametrize(
    ("model", "signal", "values"),
    [
        (SPARSE_VECTOR, n, {"rho": 0.01}),
        (LAPLACE, n, {}),
        (TENSOR, tau, {}),
        (WIGNER, snr, {}),
        (WISHART, n, {"beta": 3}),
    ],
)
def test_bound_applies_at_half_the_sharp_threshold(model, signal, values):
    bound, point = ld.derive_bound(model), values | {"d": 10**40, "D": 1000}
    point[signal.name] = round(float(max(sympy.solve(bound.sharp_ratio.subs(point) - 0.5, signal))), 3)
    assert evaluate_bound(bound, point) < 12


VERDICTS = [
    (SPARSE_VECTOR, "log(n)**2", {"rho": "n**(-1/4)", "d": "n**(3/4)*log(n)**2"}, "vanishing"),
    (SPARSE_VECTOR, "log(n)**2", {"rho": "n**(-1/4)", "d": "n**(3/4)"}, "divergent"),
    (SPARSE_VECTOR, "log(n)**2", {"rho": 1, "d": "0.6*sqrt(n)*log(n)"}, "bounded"),
    (SPARSE_VECTOR, "log(n)**2", {"rho": 1, "d": "0.4*sqrt(n)*log(n)"}, "divergent"),
    (SPARSE_VECTOR, "n**(1/20)", {"rho": "n**(-3/4)", "d": "n**(3/2)"}, "divergent"),
    (SPARSE_VECTOR, "n**(1/20)", {"rho": "n**(-3/4)", "d": "n**(8/5)"}, "vanishing"),
    (SPARSE_VECTOR, "log(n)", {"rho": "1/3 + n**(-1/5)", "d": "n**(2/5)"}, "vanishing"),
    (SPARSE_VECTOR, "log(n)", {"rho": "1/3 + n**(-1/5)", "d": "n**(8/25)"}, "divergent"),
    (SPARSE_VECTOR, 12, {"rho": "n**(-1/4)", "d": "n**(3/4)"}, "bounded"),
    (SPARSE_VECTOR, 12, {"rho": "n**(-3/4)", "d": "n**(13/10)"}, "divergent"),
    (SPARSE_VECTOR, 4, {"rho": "n**(-3/4)", "d": "n**(13/10)"}, "vanishing"),
    (TENSOR, "log(n)**2", {"d": "n", "tau": "n**(3/4)/log(n)"}, "vanishing"),
    (TENSOR, "log(n)**2", {"d": "n", "tau": "n**(3/4)/log(n)**(1/4)"}, "divergent"),
    (WIGNER, "log(n)**2", {"d": "n", "snr": 0.9}, "bounded"),
    (WIGNER, "log(n)**2", {"d": "n", "snr": 1.1}, "divergent"),
    (WISHART, "log(n)**2", {"d": "4*n", "beta": 1.9}, "bounded"),
    (WISHART, "log(n)**2", {"d": "4*n", "beta": 2.1}, "divergent"),
    (SPARSE_PCA, "log(n)**2", {"d": "n**2", "s": "n**(3/5)"}, "vanishing"),
    (SPARSE_PCA, 60, {"d": "n**2", "s": "n**(2/5)"}, "divergent"),
]


@pytest.mark.parametrize(("model", "degree", "scaling", "expected"), VERDICTS)
def test_verdict_agrees_with_the_enclosure_at_a_huge_size(model, degree, scaling, expected):
    result = ld.classify_scaling(model, D=degree, **scaling)
    assert (
        result.verdict == expected
        and "{" not in result.reason
        and "$" in result._repr_latex_() + result._repr_markdown_()
    )
    lower, upper = ld.enclose(model, degree, n=1e300, **scaling)
    assert {"vanishing": upper < 0.05, "bounded": upper < 10, "divergent": lower > mpmath.mpf(10) ** 10}[expected]


@pytest.mark.parametrize(
    ("model", "degree", "scaling", "expected"),
    [
        (LAPLACE, "n**(1/3)", {"d": "n**(9/10)"}, "divergent"),
        (LAPLACE, "n**(1/3)", {"d": "n**(11/10)"}, "vanishing"),
        (SPARSE_PCA, "log(n)**2", {"d": "n**2", "s": "n**(2/5)"}, "divergent"),
        (WIGNER, "n**2", {"d": "n", "snr": 1.01}, "divergent"),
        (WIGNER, "log(n)", {"d": "n", "snr": 1}, "undecided"),
        (SPARSE_PCA, "n**(1/5)", {"d": "n**2", "s": "n**(3/5)/log(n)**(1/2)"}, "undecided"),
        (TENSOR, "log(log(n))", {"d": "n", "tau": "n**(3/4)"}, "divergent"),
    ],
)
def test_verdict_from_the_known_threshold(model, degree, scaling, expected):
    assert ld.classify_scaling(model, degree, **scaling).verdict == expected


@pytest.mark.parametrize(
    ("model", "degree", "scaling", "expected"),
    [
        (
            SPARSE_VECTOR,
            "n**delta",
            {"rho": "n**-alpha", "d": "n**x"},
            {alpha + delta / 2 + sympy.S.Half, 2 * alpha + delta},
        ),
        (SPARSE_VECTOR, "log(n)**2", {"rho": "n**-alpha", "d": "n**x"}, {alpha + sympy.S.Half, 2 * alpha}),
        (SPARSE_VECTOR, "log(n)**2", {"rho": 0.1, "d": "sqrt(n)*log(n)**x"}, {1}),
        (LAPLACE, "n**delta", {"d": "n**x"}, {delta / 2 + sympy.S.Half, 3 * delta}),
        (TENSOR, "d**delta", {"tau": "d**x", "growing": "d"}, {sympy.Rational(3, 4) - delta / 4}),
        (SPARSE_PCA, "d**delta", {"s": "d**sigma", "n": "d**x", "growing": "d"}, {2 * sigma - delta, 1}),
        (build_model(ld.GaussHermite(3), SPHERE), "d**delta", {"n": "d**x", "growing": "d"}, {3 - 2 * delta}),
    ],
)
def test_boundary_at_a_growing_degree(model, degree, scaling, expected):
    assert {piece.expression for piece in ld.boundary(model, "x", D=degree, **scaling).pieces} == expected


def test_sparse_vector_boundary_is_the_maximum_of_its_pieces():
    result, rng = ld.boundary(SPARSE_VECTOR, "beta", D="n**delta", rho="n**-alpha", d="n**beta"), random.Random(2)
    for _ in range(20):
        point = {alpha: rng.uniform(0, 2), delta: rng.random()}
        (value,) = (expression.subs(point) for expression, region in result.pieces if region.subs(point))
        assert value == pytest.approx(max(0.5 + point[alpha] + point[delta] / 2, 2 * point[alpha] + point[delta]))
    assert [x.behaviour for x in result.uncovered] == ["undecided"]


@pytest.mark.slow
def test_threshold_beyond_the_summed_degrees():
    # Low degrees carry the sum here, so a higher degree changes no digit.
    family, options = SPARSE_VECTOR.at(n=1e40, rho=0.01), {"excess": 1e-12}
    huge, small = (
        ld.threshold(family.at(d="10**x"), "x", D=degree, digits=8, within=(20, 40), **options)
        for degree in (10**8, 100)
    )
    assert (huge.lower, huge.upper) == (small.lower, small.upper)
    # High degrees carry it here, and the crossing approaches the sharp threshold 4 n b_4 D = e d^2.
    result = ld.threshold(family, "d", D=10**8)
    assert result.lower < result.upper < result.lower * 1.0001
    assert result.lower == pytest.approx(math.sqrt(4e40 * 97**2 / 24 * 1e8 / math.e), rel=1e-4)
    degree = ld.threshold(family, "D", d=1e26)
    assert degree.lower < degree.upper and degree.upper == pytest.approx(math.e * 1e52 / (4e40 * 97**2 / 24), rel=1e-4)
    assert ld.enclose(family, degree.lower, d=1e26).upper <= 1 < ld.enclose(family, degree.upper, d=1e26).lower


@dataclass(frozen=True)
class Box(ld.Law):
    width: object
    ratio: object

    def moment(self, k):
        return 0 if k % 2 else self.width**k / (k + 1)

    def envelope(self):
        return ld.WeightEnvelope([(1, self.ratio * (1 + self.width**2), 0)])


@dataclass(frozen=True)
class Axis(ld.Prior):
    d: object
    scale: object

    def overlap_moments(self, D):
        return [1] + [1 / self.d] * D

    def envelope(self):
        return ld.MomentEnvelope(self.scale / self.d, [(1, 0)])


def test_declared_envelopes_are_named_as_assumptions():
    model = build_model(Box("sqrt(3)", 3).smoothed(0.1), SPHERE)
    assert (
        "assuming the stated envelope" in repr(ld.derive_bound(model)) and "Assume" in ld.derive_bound(model).to_latex()
    )
    result = ld.classify_scaling(model, "log(n)", d="n")
    assert result.verdict == "vanishing" and "proved" not in repr(result) and result.assumptions
    assert ld.boundary(model, "x", D="log(n)", d="n**x").pieces[0].warning.kind == "assumption"
    assert ld.classify_scaling(ld.TensorPCA(0.5, Axis("n", 1)), "log(n)").assumptions


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (build_model(Box("w", "1/100"), SPHERE), r"envelope\(\) of Box is false"),
        (ld.TensorPCA("tau", Axis("d", 0.9)), r"envelope\(\) of Axis is false"),
        (ld.PlantedClique("n", "k"), "has no envelope"),
        (build_model(ld.StudentT(9), SPHERE), "no moment of order 9"),
        (build_model(ld.FromMoments(lambda k: 1), SPHERE), "nothing bounds"),
        (build_model(ld.as_law(stats.lognorm(1)), SPHERE), "nothing bounds"),
        (build_model(ld.as_law(stats.skewnorm(1)), SPHERE), "quadrature"),
        (SPARSE_VECTOR.at(d="sqrt(n)"), "is rounded"),
    ],
)
def test_model_without_a_valid_envelope_is_rejected(model, message):
    with pytest.raises(ld.LowdegError, match=message):
        ld.derive_bound(model)


@pytest.mark.parametrize(
    ("degree", "scaling", "message"),
    [
        ("log(n)", {"rho": "log(n)", "d": "n"}, "violates"),
        ("log(n)", {"rho": 0.1, "d": "1/n"}, "must grow"),
        ("log(n)", {"rho": 0.1, "d": "exp(n)"}, "powers and logarithms"),
        ("log(n)", {"rho": 0.1, "d": "n**beta"}, "no value for the exponent beta"),
        ("log(n)", {"d": "n"}, "no value for rho"),
        (math.inf, {"rho": 0.1, "d": "n"}, "finite degree"),
    ],
)
def test_invalid_scaling_is_rejected(degree, scaling, message):
    with pytest.raises(ld.LowdegError, match=message):
        ld.classify_scaling(SPARSE_VECTOR, degree, **scaling)


def test_report_gives_the_condition_for_all_sizes():
    lines = dict(ld.explain(SPARSE_VECTOR, 8, rho=0.01, d=1e5, n=1e6).lines)
    assert "D*n <= c*d**2*rho**2 and D <= c*d*rho**2" in lines["all sizes"]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_theorems_compile(tmp_path):
    models = [SPARSE_VECTOR, TENSOR, SPARSE_PCA, LAPLACE, build_model(Box("w_1_2", 3), ld.SparseNonnegative("Δ", "s"))]
    models += [
        build_model(mu, ld.Hypercube("d")) for mu in (*DERIVED_LAWS, *LINKS, ld.GaussHermite(2), ld.Gaussian(0, 1))
    ]
    preamble = (
        r"\documentclass{article}\usepackage{amsmath,amssymb,amsthm}\newtheorem{theorem}{Theorem}\begin{document}"
    )
    (tmp_path / "paper.tex").write_text(
        "\n".join([preamble, *(ld.derive_bound(x).to_latex() for x in models), r"\end{document}"])
    )
    command = ["pdflatex", "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", check=False)
    assert result.returncode == 0, result.stdout[-1000:]


def test_field_named_envelope_is_not_a_hook():
    @dataclass(frozen=True)
    class ScaledSign(ld.Law):
        envelope: object
        factor: object

        def moment(self, k):
            return 0 if k % 2 else (self.envelope * self.factor) ** k

    model = ld.PlantedDirection(ScaledSign(2, 1), ld.Sphere(10), 1)
    # The only term is m_2 b_2 = (1/10) (4 - 1)^2 / 2.
    assert float(ld.advantage(model, 2).excess) == pytest.approx(0.45)
    with pytest.raises(ld.LowdegError, match="has no envelope"):
        ld.derive_bound(model)
