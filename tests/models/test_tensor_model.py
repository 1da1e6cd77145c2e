"""Tensor PCA against exact sums, in queries, simulations and the command line."""

import math
from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import oracles
import pytest
import sympy

import lowdeg as ld
from lowdeg import simulate

FAMILY = ld.TensorPCA("tau", ld.Sphere("d"))


def compute_exact_excess(tau, d, order, D):
    moments = oracles.compute_sphere_moments(d, order * D)
    return sum(Fraction(tau) ** (2 * j) * moments[order * j] / math.factorial(j) for j in range(1, D + 1))


@pytest.mark.slow
@pytest.mark.parametrize("order", [2, 3, 4, 5])
@pytest.mark.parametrize(("tau", "d", "D"), [(0, 5, 6), (3, 1, 9), (40, 100, 30), (7, 10**4, 260), (300, 10**3, 261)])
def test_values_and_tables_match_exact_sum(order, tau, d, D):
    excess = compute_exact_excess(tau, d, order, D)
    oracles.assert_proved(ld.advantage(ld.TensorPCA(tau, ld.Sphere(d), order), D, digits=30), excess)
    frame = ld.table(ld.TensorPCA("tau", ld.Sphere("d"), "k"), D=D, k=[order, 2], tau=[tau, 1], d=[d, 2])
    assert frame.log10_excess[0] == pytest.approx(float(oracles.to_digits(excess, 20).log10()), abs=1e-10)


def test_one_dimensional_sum_matches_cosh():
    result = ld.advantage(FAMILY, 10**6, tau=700, d=1, digits=30)
    with mpmath.workdps(50):
        assert result.excess_bounds[0] <= mpmath.cosh(700**2) - 1 <= result.excess_bounds[1]
        assert abs(result.terms[490_000] * mpmath.factorial(490_000) / mpmath.mpf(700) ** 980_000 - 1) < 1e-29


def test_formula():
    tau, d = sympy.symbols("tau d")
    assert sympy.cancel(ld.formula(FAMILY, 3) - 1 - 15 * tau**4 / (2 * d * (d + 2) * (d + 4))) == 0


@pytest.mark.parametrize("order", [2, 3, 4, 7])
def test_boundary_by_order(order):
    family = ld.TensorPCA("d**gamma", ld.Sphere("d"), order)
    assert ld.boundary(family, "gamma", D=8, growing="d").expression == sympy.Rational(order, 4)


def test_exponent_and_leading_term():
    assert ld.exponent(FAMILY, 6, growing="d", tau="d") == 3
    assert "the term of degree 2" in str(ld.leading_term(FAMILY, 6, growing="d", tau="d**0.5"))


def test_threshold_in_tau_is_monotone():
    crossing = ld.threshold(FAMILY, "tau", D=2, d=100)
    assert crossing.monotone and crossing.lower**4 <= Fraction(2 * 100 * 102 * 104, 15) <= crossing.upper**4


def test_threshold_decreases_as_fourth_root_of_degree():
    """At d = 1e40 and D = 1e12 the threshold is near tau = 1e27."""
    below, above = (ld.enclose(FAMILY, 10**12, d=1e40, tau=tau) for tau in (1e26, 1e28))
    assert below.lower <= 7.5e-16 * 1.001 and below.upper - below.lower < 1e-25 and below.upper >= 7.5e-16
    assert mpmath.log(above.lower) > 1e12


def test_enclosure_contains_sum():
    for tau in (5, 60, 200):
        lower, upper = ld.enclose(FAMILY, 200_000, tau=tau, d=1000)
        bounds = ld.advantage(FAMILY, 200_000, tau=tau, d=1000).excess_bounds
        assert lower <= bounds[1] and bounds[0] <= upper


def test_explain_does_not_mention_rows():
    report = ld.explain(ld.TensorPCA(300, ld.Sphere(10**4)), 4)
    assert Decimal(str(report.excess)) == oracles.to_digits(compute_exact_excess(300, 10**4, 3, 4), 6)
    assert sympy.cancel(report.leading_term - ld.formula(FAMILY, 2) + 1) == 0
    assert report.warnings == () and "log d" in str(report) and "row" not in str(report).replace("grow", "")


def test_sample_is_spike_plus_unit_noise():
    draw = simulate.sample(ld.TensorPCA(50, ld.Hypercube(12), 4), seed=1)
    noise = draw.data - 50 * np.einsum("i,j,k,l", *[draw.direction] * 4)
    assert abs(noise.var() - 1) < 5 * math.sqrt(2 / noise.size)


def test_monte_carlo_advantage_matches_exact_sum():
    estimate = simulate.advantage(ld.TensorPCA(1.5, ld.Sphere(3)), 4, trials=20_000, seed=1)
    assert abs(estimate.excess - compute_exact_excess(1.5, 3, 3, 4)) < 4 * estimate.standard_error < 0.2


@pytest.mark.parametrize("test", ["spectral", "reduction"])
def test_detection_power_increases_with_tau(test):
    frame = simulate.detection(FAMILY, test=test, trials=60, seed=1, d=16, tau=[0, 24])
    assert frame.power_low[0] <= 0.15 and frame.power[1] == 1
    assert list(frame.D) == [round(math.log(16) ** 2)] * 2


def test_recovery_overlap_increases_with_tau():
    frame = simulate.recovery(FAMILY, method="recover", trials=10, seed=1, d=20, tau=[0.1, 20])
    assert frame.overlap2[0] < 0.25 and frame.overlap2[1] > 0.9


def test_command_line(run_cli, tmp_path):
    model = "--model 'TensorPCA(tau, Sphere(d))' --set tau=30 -d 12"
    assert str(oracles.to_digits(compute_exact_excess(30, 12, 3, 10), 6)).lower() in run_cli(f"table {model} -D 10")[1]
    assert run_cli(f"sample {model} --seed 1 -o", tmp_path / "A.npy")[0] == 0
    status, output, _ = run_cli("recover --format csv", tmp_path / "A.npy")
    estimate = np.array(output.split()[1:], dtype=float)
    assert status == 0 and estimate @ simulate.sample(FAMILY, seed=1, tau=30, d=12).direction > 0.98


def test_certificate_command_brackets_known_maximum(run_cli, tmp_path):
    np.save(tmp_path / "A.npy", np.einsum("i,j,k", *[np.array([3.0, 4.0])] * 3))
    status, output, _ = run_cli("certificate", tmp_path / "A.npy")
    lower, _, upper = output.split(" (")[0].split(" <= ")
    assert status == 0 and 124.99 < float(lower) <= 125 <= float(upper) < 125.01


def test_table_validates_parameter_domains():
    with pytest.raises(ld.LowdegError, match="tau must be at least 0"):
        ld.table(FAMILY, D=4, d=10, tau=[1, -1])
    with pytest.raises(ld.LowdegError, match="order must be at least 2"):
        ld.table(ld.TensorPCA(3, ld.Sphere(10), "k"), D=4, k=[3, 1])
