from itertools import product

import pytest
import sympy
from sympy import Rational

import lowdeg as ld

FAMILY = ld.PlantedDirection(ld.SparseRademacher("rho"), ld.Sphere("d"), "n")
POWERS = {"rho": "n**-alpha", "d": "n**beta"}
alpha, beta, sigma = sympy.symbols("alpha beta sigma")
a, b = sympy.symbols("a b")
GRAPH = ld.PlantedDenseSubgraph("n", "n**x", "n**-a", "n**-b")


@pytest.mark.parametrize("D", [6, 12, 20])
def test_sparse_vector_boundary(D):
    result = ld.boundary(FAMILY, "beta", D=D, **POWERS)
    assert (result.expression, result.region) == (alpha + Rational(1, 2), (alpha > 0) & (alpha < Rational(1, 2)))
    _, (expression, region) = result.pieces
    assert (expression, region) == (2 * (1 + (D - 2) * alpha) / D, alpha > Rational(1, 2))
    assert all(piece.bounded_above for piece in result.pieces)


def test_boundary_with_vanishing_fourth_cumulant():
    result = ld.boundary(FAMILY, "beta", D=12, rho="1/3", d="n**beta")
    assert [tuple(piece) for piece in result.pieces] == [(Rational(1, 3), True)]


@pytest.mark.parametrize("m", [2, 3, 5])
def test_boundary_with_matching_moments(m):
    family = ld.PlantedDirection(ld.GaussHermite(m), ld.Sphere("d"), "d**gamma")
    (piece,) = ld.boundary(family, "gamma", D=20, growing="d").pieces
    assert (piece.expression, piece.bounded_above) == (m, False)


@pytest.mark.parametrize(
    ("mu", "k", "D"), [(ld.Gaussian(0, 2), 2, 4), (ld.Gaussian(0, 2), 2, 20), (ld.Rademacher(), 4, 14)]
)
def test_sparse_prior_boundary_depends_on_degree(mu, k, D):
    family = ld.PlantedDirection(mu, ld.SparseSigned("d", "d**sigma"), "d**gamma")
    pieces = ld.boundary(family, "gamma", D=D, growing="d").pieces
    for s in (Rational(x, 11) for x in range(1, 11)):
        (value,) = [expression.subs(sigma, s) for expression, region in pieces if region.subs(sigma, s)]
        assert value == min(Rational(k, 2), k * s + (1 - 2 * s) / (D // k))


def test_rare_region_of_law_with_few_moments():
    law = ld.Mixture([ld.StudentT(15), ld.Gaussian(0, "n**a")], ["1 - n**-a", "n**-a"])
    assert ld.boundary(ld.PlantedDirection(law, ld.Sphere("n**b"), "n"), "b", D=12).pieces[1].rare_region == (a > 1)


@pytest.mark.parametrize("law", [ld.SparseRademacher("n**-a"), ld.BernoulliGaussian("n**-a").smoothed(0.5)], ids=str)
def test_rare_region_of_sparse_boundary(law):
    first, second = ld.boundary(ld.PlantedDirection(law, ld.Sphere("n**b"), "n"), "b", D=12).pieces
    assert (first.rare_region, first.warning) == (False, None)
    assert (second.rare_region, second.warning.kind) == (a > 1, "rare event")


@pytest.mark.slow
def test_graph_boundary_rare_regions_and_domain_coverage(run_cli):
    result = ld.boundary(GRAPH, "x", D=10)
    for point in ({a: Rational(i, 7), b: Rational(j, 11)} for i, j in product((1, 4, 9, 20), (1, 4, 8, 15, 25, 39))):
        (entry,) = [x for x in (*result.pieces, *result.uncovered) if x.region.subs(point)]
        if entry in result.pieces:
            v, j = (5, 10) if entry.rows != (1,) else (2, 1)
            is_rare = point[a] < point[b] and v * entry.expression.subs(point) < j * point[a]
            assert bool(entry.rare_region.subs(point)) == bool(is_rare)
        else:
            exponents = [ld.exponent(GRAPH, 10, x=x, a=point[a], b=point[b]) for x in ("1/100", "99/100")]
            assert [bool(x > 0) for x in exponents] == [entry.behaviour == "grows"] * 2
    assert [x.behaviour for x in result.uncovered] == ["grows", "bounded"]
    output = run_cli("boundary x --model 'PlantedDenseSubgraph(n, n**x, n**-a, n**-b)' -D 10")[1]
    assert output.count("rare event") == output.count("no boundary") == 2
