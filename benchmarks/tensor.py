"""Tensor PCA: recovery against TensorLy, and the strength at which each method starts to work."""

from itertools import permutations

import numpy as np
from scipy.stats import sem
from tensorly.decomposition import parafac

from benchmarks import baselines
from benchmarks.harness import compare_timings, print_heading, time_call
from lowdeg import tensor
from lowdeg.relaxation.rounding_errors import format_rounded_down, format_rounded_up


def wrap_direction(method, **options):
    return lambda A: method(A, **options).direction


def refine_unfolding(A):
    return tensor.power_iteration(A, 10, start=tensor.unfolding(A).direction).direction


# Each method, and values of c on either side of its 50% point at d = 100, for tau = c d^(3/4).
STRENGTHS = {
    "plain unfolding (baseline)": (baselines.unfold_with_numpy, (1.13, 1.23, 1.33)),
    "`unfolding`": (wrap_direction(tensor.unfolding), (0.55, 0.60, 0.65)),
    "`unfolding`, then 10 power steps": (refine_unfolding, (0.44, 0.49, 0.54)),
    "`shifted_power`": (wrap_direction(tensor.shifted_power), (0.55, 0.60, 0.65)),
    "`partial_trace`": (wrap_direction(tensor.partial_trace), (0.55, 0.62, 0.69)),
    "`power_iteration` from the traces": (wrap_direction(tensor.power_iteration, start="traces"), (0.47, 0.55, 0.63)),
    "`power_iteration`": (wrap_direction(tensor.power_iteration), (0.56, 0.68, 0.80)),
    "`kronecker_spectral`": (wrap_direction(tensor.kronecker_spectral), (0.38, 0.41, 0.45)),
    "`recover` (target: c <= 0.45)": (wrap_direction(tensor.recover), (0.36, 0.40, 0.45)),
}
# The search is reliable up to d = 50, where these values are tau = 1.1, 1.25 and 1.4 times sqrt(d).
SEARCH = {"`maximum_likelihood`": (wrap_direction(tensor.maximum_likelihood), (0.41, 0.47, 0.53))}


def draw_tensor(rng, d, c):
    u = rng.standard_normal(d)
    u /= np.linalg.norm(u)
    return c * d**0.75 * np.einsum("i,j,k", u, u, u) + rng.standard_normal((d, d, d)), u


def compare_speed(rng, d):
    """TensorLy receives the symmetrized tensor, and the symmetrization is not timed."""
    draws = (draw_tensor(rng, d, 0.7) for _ in range(6))
    cases = ((A, sum(map(A.transpose, permutations(range(3)))) / 6, u) for A, u in draws)

    def run_parafac(A, S, u):
        factor = parafac(S, 1).factors[0][:, 0]
        return (factor @ u) ** 2 / (factor @ factor)

    print_heading()
    compare_timings(
        f"`recover` at d = {d}, c = 0.7, against TensorLy's `parafac`",
        10,
        cases,
        lambda A, S, u: (tensor.recover(A).direction @ u) ** 2,
        run_parafac,
        lambda overlap, baseline_overlap: overlap >= baseline_overlap - 1e-3,
    )


def print_strengths(rng, d, trials, methods):
    print(f"\n| method, d = {d}, {trials} trials | c: mean squared overlap | c at 1/2 |\n| --- | --- | --- |")
    for name, (method, values) in methods.items():
        overlaps = np.array(
            [[(method(A) @ u) ** 2 for A, u in (draw_tensor(rng, d, c) for _ in range(trials))] for c in values]
        )
        means = overlaps.mean(axis=1)
        cells = ", ".join(f"{c}: {row.mean():.2f} ± {sem(row):.2f}" for c, row in zip(values, overlaps, strict=True))
        crossing = np.interp(0.5, np.maximum.accumulate(means), values, left=np.nan, right=np.nan)
        print(f"| {name} | {cells} | {'outside these' if np.isnan(crossing) else f'{crossing:.2f}'} |", flush=True)


def print_bounds(rng, sizes):
    print("\n| noise, d | unfolding | certificate | over d^(3/4) | best found | confirmed | time |\n|" + " --- |" * 7)
    for d in sizes:
        seconds, result = time_call(tensor.certificate, draw_tensor(rng, d, 0)[0])
        print(
            f"| {d} | {format_rounded_up(result.unfolding_bound)} | {format_rounded_up(result.bound)} "
            f"| {format_rounded_up(result.bound / d**0.75)} | {format_rounded_down(result.lower)} "
            f"| {result.confirmed} | {seconds:.2f} s |",
            flush=True,
        )


def run(random, d=100, trials=50):
    rng = np.random.default_rng(random.getrandbits(64))
    compare_speed(rng, 2 * d)
    print_strengths(rng, d, trials, STRENGTHS)
    print_strengths(rng, d // 2, trials, SEARCH)
    print_bounds(rng, (d // 5, d // 2, d))
