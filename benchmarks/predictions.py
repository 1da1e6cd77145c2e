"""Thresholds against single values of the baseline, and the absolute times of boundaries, theorems and enclosures."""

import statistics
from fractions import Fraction

import lowdeg as ld
from benchmarks import baselines
from benchmarks.calculator import FAMILY, draw_model
from benchmarks.harness import compare_timings, print_heading, time_call

D = 1000


def build_threshold_solver(unknown):
    def solve_threshold(rho, n, d):
        values = {"rho": rho, "n": n, "d": d}
        del values[unknown]
        return ld.crossings(FAMILY, unknown, D=D, **values), unknown, values

    return solve_threshold


def evaluate_ten_values(rho, n, d):
    return [baselines.evaluate_with_flint(rho, n, d + step, D) for step in range(10)]


def check_brackets_agree(solved, _):
    """Return whether the baseline confirms that the excess crosses 1 between the ends of every bracket."""
    crossings, unknown, values = solved
    return all(
        (baselines.evaluate_with_flint(D=D, **values, **{unknown: end}) > 1) == is_above
        for crossing in crossings
        for end, is_above in ((crossing.lower, not crossing.rising), (crossing.upper, crossing.rising))
    )


def compute_sparse_vector_boundary(scale):
    return ld.boundary(FAMILY, "beta", D=20, rho=f"n**-alpha / {scale}", d="n**beta")


def compute_sparse_prior_boundary(scale):
    prior = ld.SparseSigned("n**beta", "n**sigma")
    return ld.boundary(ld.PlantedDirection(ld.SparseRademacher(f"n**-alpha / {scale}"), prior, "n"), "beta", D=20)


def compute_enclosure(degree, beta):
    return ld.enclose(FAMILY, degree, rho=1e-10, n=1e40, d=f"n**({beta})")


def derive_latex_theorem(scale):
    law = ld.Mixture([ld.Laplace(), ld.SparseRademacher("rho")], [f"1/{scale}", f"1 - 1/{scale}"])
    return ld.derive_bound(ld.PlantedDirection(law, ld.SparseSigned("d", "s"), "n")).to_latex()


def classify_sparse_vector(scale):
    return ld.classify_scaling(FAMILY, D="log(n)**2", rho=f"n**(-1/4) / {scale}", d="n**(3/4) * log(n)**2")


def compute_growing_boundary(scale):
    return ld.boundary(FAMILY, "beta", D="n**delta", rho=f"n**-alpha / {scale}", d="n**beta")


def print_timing(label, function, cases):
    """Print the median and the maximum time. The first case is a warm-up."""
    times = [time_call(function, *case)[0] * 1e3 for case in cases][1:]
    print(f"| {label} | {statistics.median(times):.3g} ms | {max(times):.3g} ms | 1000 ms |", flush=True)


def run(random):
    print_heading()
    for unknown in ("d", "n", "rho"):
        cases = [draw_model(random) for _ in range(8)]
        label = f"threshold in {unknown}, D = {D}, against 10 values"
        compare_timings(label, 1, cases, build_threshold_solver(unknown), evaluate_ten_values, check_brackets_agree)

    print("\n| work | median | slowest | target |\n| --- | --- | --- | --- |")
    scales = [(random.randint(2, 99),) for _ in range(6)]
    print_timing("boundary, D = 20, sparse vector", compute_sparse_vector_boundary, scales)
    print_timing("boundary, D = 20, sparse vector and sparse prior", compute_sparse_prior_boundary, scales)
    print_timing("boundary, D = n^delta, sparse vector", compute_growing_boundary, scales)
    print_timing("`derive_bound` with its proof, a mixture and a sparse prior", derive_latex_theorem, scales)
    print_timing("`classify_scaling`, D = log(n)^2, sparse vector", classify_sparse_vector, scales)
    for power in (8, 15):
        cases = [(10**power, Fraction(random.randint(700, 1000), 1000)) for _ in range(12)]
        print_timing(f"enclosure, D = 1e{power}, n = 1e40", compute_enclosure, cases)
