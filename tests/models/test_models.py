"""The standard models at finite degree, against their definitions and known limits."""

import math
from fractions import Fraction
from itertools import combinations

import mpmath
import pytest
import sympy

import lowdeg as ld
from lowdeg._parameters.binding import substitute_parameter

SIGMA = sympy.Symbol("sigma")


def is_close(value, expected, digits=12):
    return abs(Fraction(str(value)) - expected) <= abs(expected) * Fraction(1, 10**digits)


def sum_over_edge_sets(n, k, p, q):
    """Sum by degree the squared planted means of the null's orthonormal basis, the products of centered edges."""
    edges, subsets = list(combinations(range(n), 2)), [set(x) for x in combinations(range(n), k)]
    sums = [Fraction(0)] * (len(edges) + 1)
    for size in range(len(edges) + 1):
        for edge_set in combinations(edges, size):
            vertices = {vertex for edge in edge_set for vertex in edge}
            mean = Fraction(sum(vertices <= subset for subset in subsets), len(subsets)) * (p - q) ** size
            sums[size] += mean**2 / (q * (1 - q)) ** size
    return sums


@pytest.mark.parametrize(
    ("k", "p", "q"), [(3, 1, "1/2"), (6, 1, "1/2"), (4, "7/10", "1/5"), (5, 0, "2/3"), (1, "1/2", "1/3")]
)
def test_graph_terms_match_edge_set_enumeration(k, p, q):
    sums = sum_over_edge_sets(6, k, Fraction(p), Fraction(q))
    model = ld.PlantedClique(6, k) if (p, q) == (1, "1/2") else ld.PlantedDenseSubgraph(6, k, p, q)
    for D in (0, 1, 2, 3, 7, 15, 40, math.inf):
        expected = sum(sums[1 : min(D, 15) + 1])
        assert is_close(ld.advantage(model, D).excess, expected)
        assert ld.table(model, D=[D] * 3).log10_excess[0] == pytest.approx(
            math.log10(expected) if expected else -math.inf
        )
    assert ld.formula(model, 15) == sum(sums)
    assert ld.formula(ld.PlantedDenseSubgraph("n", "k", p, q), 3).subs({"n": 6, "k": k}) == sum(sums[:4])


@pytest.mark.parametrize(
    "model",
    [
        ld.SpikedWigner(0.6, ld.Sphere(1e30)),
        ld.SpikedWigner(0.6, ld.Hypercube(1e30)),
        ld.SpikedWishart(0.3, ld.Sphere(1e30), 4e30),
        ld.SpikedWishart(-0.3, ld.Sphere(1e30), 4e30),
    ],
    ids=str,
)
@pytest.mark.parametrize("D", [200, math.inf])
def test_wigner_and_wishart_high_dimensional_limit(model, D):
    assert is_close(ld.advantage(model, D, digits=22).squared, Fraction(5, 4), 20)


@pytest.mark.slow
def test_wigner_threshold_at_high_degree():
    crossing = ld.threshold(ld.SpikedWigner("snr", ld.Sphere(1e30)), "snr", D=20000, excess=19, digits=6)
    assert crossing.lower <= math.sqrt(1 - 1 / 20**2) <= crossing.upper


@pytest.mark.parametrize("D", [1, 5, 12])
def test_clique_threshold_scales_as_square_root(D):
    assert ld.boundary(ld.PlantedClique("n", "n**kappa"), "kappa", D=D).expression == sympy.S(1) / 2
    small, large = (ld.threshold(ld.PlantedClique(n, "k"), "k", D=D).upper for n in (10**20, 10**30))
    assert large / small == pytest.approx(10**5, rel=1e-6)


@pytest.mark.parametrize("D", [2, 4, 8, 20])
def test_sparse_pca_boundary_by_degree(D):
    """n = min(d, s^2 (d / s^2)^(2 / D))."""
    family = ld.SpikedWishart(1, ld.SparseSigned("d", "d**sigma"), "d**gamma")
    pieces = ld.boundary(family, "gamma", D=D, growing="d").pieces
    for sigma in map(sympy.S, ("1/10", "2/5", "3/4")):
        (boundary,) = (x.subs(SIGMA, sigma) for x, region in pieces if region.subs(SIGMA, sigma))
        assert boundary == min(1, 2 * sigma + (1 - 2 * sigma) * 2 / D)


@pytest.mark.parametrize(("link", "power"), [(ld.AbsLink(), 1), (ld.SignLink(), "1/2"), (ld.LinearLink(3), "1/2")])
def test_single_index_boundaries(link, power):
    family = ld.SingleIndex(link, ld.Sphere("d"), "d**gamma")
    assert ld.boundary(family, "gamma", D=8, growing="d").expression == sympy.S(power)


@pytest.mark.slow
def test_link_weights_match_quadrature():
    """b_j is the mean over y of E[h_j(z) | y]^2."""

    def evaluate_hermite(j, z):
        return mpmath.hermite(j, z / mpmath.sqrt(2)) / mpmath.sqrt(2**j * math.factorial(j))

    def integrate_gaussian(function, low=-12):
        return mpmath.quad(lambda z: function(z) * mpmath.npdf(z), mpmath.linspace(low, 12, 7))

    for j in range(1, 6):
        sign_weight = (2 * integrate_gaussian(lambda z, j=j: evaluate_hermite(j, z), 0)) ** 2
        absolute_weight = integrate_gaussian(
            lambda y, j=j: ((evaluate_hermite(j, y) + evaluate_hermite(j, -y)) / 2) ** 2
        )
        assert float(ld.SignLink().hermite_weights(5)[j]) == pytest.approx(float(sign_weight), abs=1e-12)
        assert float(ld.AbsLink().hermite_weights(5)[j]) == pytest.approx(float(absolute_weight), abs=1e-12)
    # With sigma = 1, z given y = sqrt(2) w is N(w / sqrt(2), 1 / 2), so E[h_2 | y] = (w^2 - 1) / (2 sqrt(2)).
    assert ld.LinearLink(1).hermite_weights(2)[2] == pytest.approx(
        float(integrate_gaussian(lambda w: (w * w - 1) ** 2 / 8))
    )


FAMILIES = [
    (ld.SpikedWigner("x", ld.SparseSigned("n", "k")), [0, 0.4, 3]),
    (ld.SpikedWishart("x", ld.Sphere("k"), "n"), [-0.5, 0, 2]),
    (ld.SingleIndex(ld.LinearLink("x"), ld.SparseNonnegative(1e9, "k"), "n"), [0, 2]),
    (ld.SingleIndex(ld.SignLink(), ld.Hypercube("k*x"), "n"), [1, 7]),
    (ld.PlantedDenseSubgraph("n", "k", "x", 0.25), [0, 0.25, 0.9]),
]


@pytest.mark.parametrize(("family", "x_values"), FAMILIES, ids=lambda x: type(x).__name__)
def test_tables_formulas_and_enclosures_agree_with_values(family, x_values):
    frame = ld.table(family, D=[1, 4, 13], x=x_values, n=[5, 40, 10**30], k=[1, 3, 5])
    formula = ld.formula(family, 4)
    for row in frame.itertuples():
        model = family.at(x=row.x, n=row.n, k=row.k)
        excess = ld.advantage(model, row.D).excess
        assert row.log10_excess == pytest.approx(float(mpmath.log10(excess)), abs=1e-9)
        if row.D == 4 and row.n == 40:
            point = {"x": sympy.Rational(str(row.x)), "n": 40, "k": row.k}
            assert float(formula.subs(point) - 1) == pytest.approx(float(excess), rel=1e-12)
            lower, upper = ld.enclose(model, 300)
            assert lower <= ld.advantage(model, 300, digits=30).excess <= upper


def test_table_validates_k_against_n_per_cell():
    assert len(ld.table(ld.PlantedClique("n", "n**0.9"), D=2, n=[10, 10**6])) == 2
    with pytest.raises(ld.LowdegError, match="k must be at most n"):
        ld.table(ld.PlantedClique("n", "k"), D=2, n=[100, 10], k=[5, 50])


def test_graph_enclosure_beyond_max_summed_degree():
    model = ld.PlantedClique(1e6, 30)
    lower, upper = ld.enclose(model, 10**9)
    # No term lies beyond degree C(30, 2) = 435.
    assert lower <= ld.advantage(model, 435, digits=30).excess <= upper < 1.001 * lower


class ErasureLink(ld.Link):
    """The label is z with the given probability, and is erased otherwise."""

    def __init__(self, probability="1/2"):
        self.probability = Fraction(probability)

    def hermite_weights(self, D):
        return [1] + [self.probability] * D


def test_custom_link():
    model = ld.SingleIndex(ErasureLink(), ld.Sphere(1000), 3)
    assert is_close(ld.advantage(model, 2).excess, Fraction(3, 2000) + Fraction(3, 4000))
    assert is_close(ld.advantage(model, math.inf).excess, Fraction(str(ld.advantage(model, 200).excess)))
    with pytest.raises(ld.LowdegError, match="at most 1"):
        ld.advantage(ld.SingleIndex(ErasureLink(2), ld.Sphere(10), 3), 2)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: ld.SpikedWigner(-1, ld.Sphere(3)), "snr must be at least 0"),
        (lambda: ld.SpikedWigner(1, ld.FromOverlap(ld.Rademacher())), "dimension"),
        (lambda: ld.SpikedWishart(-1, ld.Sphere(3), 5), "beta must be above -1"),
        (lambda: ld.SingleIndex(ld.Rademacher(), ld.Sphere(3), 5), "link must be a link"),
        (lambda: ld.PlantedDirection(ld.AbsLink(), ld.Sphere(3), 5), "mu must be a law"),
        (lambda: ld.PlantedClique(5, 6), "k must be at most n"),
        (lambda: ld.PlantedDenseSubgraph(9, 3, 0.5, 1), "q must be"),
        (lambda: ld.PlantedDenseSubgraph(9, 3, 1.5, 0.5), "p must be"),
        (lambda: ld.advantage(ld.PlantedClique(1e6, 1e3), 10**6), "at most 2000"),
    ],
)
def test_invalid_arguments_are_rejected(build, message):
    with pytest.raises(ld.LowdegError, match=message):
        build()


def test_explain_uses_model_parameters():
    wishart = ld.explain(ld.SpikedWishart(0.5, ld.Sphere(10), 1000), 4)
    assert (str(wishart.leading_term), wishart.warnings) == ("beta**2*n/(2*d)", ())
    assert str(ld.explain(ld.SpikedWigner(0.5, ld.Sphere(10)), 4).leading_term) == "snr**2/2"
    noiseless, noisy = (ld.explain(ld.SingleIndex(ld.LinearLink(x), ld.Sphere(50), 3), 4) for x in (0, 1))
    assert ([x.kind for x in noiseless.warnings], noisy.warnings) == (["lattice"], ())


@pytest.mark.parametrize(
    ("family", "expected"),
    [
        (ld.SpikedWigner("x", ld.Sphere(3)), [(0, False)]),
        (ld.SpikedWishart("x", ld.Sphere(3), 5), [(1, True)]),
        (ld.TensorPCA("x", ld.Sphere(3)), [(0, False)]),
    ],
    ids=str,
)
def test_declared_domain_of_the_signal(family, expected):
    """Each pair is the offset c and the strictness of a constraint x + c >= 0."""
    constraints = [x for x in family._iterate_constraints() if getattr(x.value, "names", None)]
    assert [(substitute_parameter("x", x.value, {"x": Fraction(0)}), x.is_strict) for x in constraints] == expected
