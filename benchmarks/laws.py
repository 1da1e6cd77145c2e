"""Formulas, tables over every kind of axis, and large samples."""

from fractions import Fraction
from functools import partial

import numpy as np
import sympy
from sympy.core.cache import clear_cache

import lowdeg as ld
from benchmarks import baselines
from benchmarks.calculator import FAMILY, build_baseline_script, draw_axes, run_python
from benchmarks.harness import compare_timings, parse_model, print_heading, time_call

AXIS_LENGTH, DEGREE = 60, 64
# Each parameter's range, on a logarithmic scale.
RANGES = {
    "n": (1e4, 1e12),
    "d": (1e4, 1e9),
    "s": (2, 1e4),
    "rho": (1e-3, 1),
    "p": (0.01, 0.9),
    "noise": (1e-3, 0.9),
    "mean": (1e-2, 3),
    "variance": (0.1, 5),
    "df": (65, 500),
    "m": (2, 40),
    "bound": (1, 12),
}
TABLES = [
    ("Laplace()", "Sphere(d)", "n d"),
    ("Exponential()", "Sphere(d)", "n d"),
    ("Uniform()", "Hypercube(d)", "n d"),
    ("Rademacher()", "SparseSigned(d, s)", "d s"),
    ("Exponential()", "SparseNonnegative(d, s)", "d s"),
    ("Exponential()", "SparseNonnegative(1e6, s)", "n s"),
    ("Exponential()", "FiniteSet([[3/5, 4/5], [1, 0], [-5/13, 12/13]])", "n D"),
    ("Rademacher()", "FromOverlap(Discrete([0, 1], [1 - p, p]))", "n p"),
    ("SparseRademacher(rho)", "Sphere(d)", "rho d"),
    ("SparseRademacher(rho)", "Sphere(1e6)", "rho n"),
    ("BernoulliGaussian(rho)", "Sphere(1e6)", "rho n"),
    ("Discrete([0, 1], [1 - p, p]).standardized()", "Sphere(1e6)", "p n"),
    ("StudentT(df)", "Sphere(1e6)", "df n"),
    ("GaussHermite(m)", "Sphere(1e3)", "m n"),
    ("Mixture([Laplace(), Rademacher()], [p, 1 - p])", "Sphere(1e6)", "p n"),
    ("Laplace().truncated(bound)", "Sphere(1e6)", "bound n"),
    ("SparseRademacher(rho).smoothed(noise)", "Sphere(1e6)", "rho noise"),
    ("Gaussian(mean, variance)", "Sphere(1e6)", "mean variance"),
    ("GaussianMixture([-mean, mean], [variance, variance], [1/2, 1/2])", "Sphere(1e6)", "mean variance"),
    ("Discrete([0, mean], [1 - p, p])", "Sphere(1e6)", "mean p"),
    ("BernoulliGaussian(rho).truncated(bound)", "Sphere(1e6)", "rho bound"),
    ("SparseRademacher(0.01)", "Sphere(n**p)", "n p"),
]


def draw_axis(random, name):
    if name == "D":
        return list(range(DEGREE - AXIS_LENGTH + 1, DEGREE + 1))
    low, high = RANGES[name]
    return [float(f"{low * (high / low) ** random.random():.4g}") for _ in range(AXIS_LENGTH)]


def compute_table(mu, prior, axes, *_):
    return ld.table(parse_model(f"PlantedDirection({mu}, {prior}, n)"), **{"D": DEGREE, "n": 10**8, **axes})


def call_uncached(function, D):
    clear_cache()
    return function(D)


def check_formulas_agree(candidate, baseline):
    point = dict(zip(sympy.symbols("n d rho"), map(sympy.S, (1000, 77, Fraction(1, 9))), strict=True))
    return candidate.xreplace(point) == baseline.xreplace(point)


def run(random):
    print_heading()
    candidate, baseline = (
        partial(call_uncached, f) for f in (partial(ld.formula, FAMILY), baselines.derive_with_sympy)
    )
    for D in (16, 64):
        compare_timings(f"formula, D = {D}", 2, [(8,)] + [(D,)] * 3, candidate, baseline, check_formulas_agree)
    compare_timings(
        "`lowdeg formula`, D = 64",
        2,
        [(4,), (64,)],
        lambda D: run_python("-m", "lowdeg", "formula", "--mu", "SparseRademacher(rho)", "-D", str(D)),
        build_baseline_script("print(derive_with_sympy(*{}))"),
    )
    for mu, prior, names in TABLES:
        cases = [
            (mu, prior, {name: draw_axis(random, name) for name in names.split()}, draw_axes(random, AXIS_LENGTH))
            for _ in range(4)
        ]
        label = f"`{mu}`, `{prior}` over {names.replace(' ', ', ')}"
        compare_timings(
            label, 0.1, cases, compute_table, lambda *case: baselines.tabulate_with_flint(*case[-1], DEGREE)
        )
    samples = np.random.default_rng(random.getrandbits(32)).laplace(size=10**6)
    seconds, _ = time_call(lambda: ld.advantage(ld.PlantedDirection(ld.Empirical(samples), ld.Sphere(1000), 10**6), 32))
    print(f"\n`Empirical` on 1e6 samples at D = 32: {seconds:.2g} s")
