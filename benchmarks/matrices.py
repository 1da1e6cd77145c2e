"""Detection in matrices and graphs against a plain NumPy loop, and one eigenvector against a full decomposition."""

import math
from functools import partial

import numpy as np

import lowdeg as ld
from benchmarks.harness import compare_timings, print_heading
from lowdeg import matrix, simulate

# Near the threshold, where the top eigenvalue is slowest to find.
STRENGTH = 1.2


def draw_wigner(d, is_planted, rng):
    """The spectrum ignores rotations, so the spike is put on the first coordinate."""
    square = rng.standard_normal((d, d))
    data = (square + square.T) / math.sqrt(2 * d)
    data[0, 0] += is_planted * STRENGTH
    return data


def compute_clique_size(n):
    return round(STRENGTH * math.sqrt(n))


def draw_clique(n, is_planted, rng):
    """`eigvalsh` reads one triangle, so the other is left as it is drawn."""
    signs = 2.0 * rng.integers(2, size=(n, n), dtype=np.int8) - 1
    signs[: is_planted * compute_clique_size(n), : is_planted * compute_clique_size(n)] = 1
    np.fill_diagonal(signs, 0)
    return signs


def draw_wishart(d, is_planted, rng):
    rows = rng.standard_normal((4 * d, d))
    rows[:, 0] *= math.sqrt(1 + is_planted * STRENGTH / 2)
    return rows.T @ rows


def measure_baseline_power(draw, size, trials, seed):
    """Two draws a trial. lowdeg takes a third for the false positive rate, and computes the prediction too."""
    rng = np.random.default_rng(seed)
    null, planted = ([np.linalg.eigvalsh(draw(size, x, rng))[-1] for _ in range(trials)] for x in (False, True))
    return np.mean(planted > np.quantile(null, 0.95))


def measure_power(build, size, trials, seed):
    return simulate.detection(build(size), trials=trials, calibration=max(trials, 19), seed=seed).power[0]


def check_powers_agree(trials, result, baseline_result):
    """The noise of the two critical values is several times that of the counts."""
    return abs(result - baseline_result) < 4 / math.sqrt(trials)


PROBLEMS = (
    ("Wigner, d", draw_wigner, lambda d: ld.SpikedWigner(STRENGTH, ld.Sphere(d))),
    ("Wishart, n = 4 d, d", draw_wishart, lambda d: ld.SpikedWishart(STRENGTH / 2, ld.Sphere(d), 4 * d)),
    ("clique, n", draw_clique, lambda n: ld.PlantedClique(n, compute_clique_size(n))),
)


def run(random, scale=1):
    """`scale` divides every size, for a quick check that the suite runs."""
    print_heading()
    for name, draw, build in PROBLEMS:
        for size, trials in ((200 // scale, 200), (500 // scale, 100), (1000 // scale, 40)):
            cases = [(size, trials, random.randrange(2**32)) for _ in range(4)]
            label = f"a cell of `detection`, {name} = {size}, {trials} trials"
            compare_timings(
                label,
                2,
                cases,
                partial(measure_power, build),
                partial(measure_baseline_power, draw),
                partial(check_powers_agree, trials),
            )
    for d in (500 // scale, 2000 // scale):
        cases = ((draw_wigner(d, True, np.random.default_rng(random.randrange(2**32))),) for _ in range(4))
        compare_timings(
            f"`matrix.eigenpair`, d = {d}",
            2,
            cases,
            lambda M: matrix.eigenpair(M).direction,
            lambda M: np.linalg.eigh(M)[1][:, -1],
            lambda result, baseline_result: abs(result @ baseline_result) > 1 - 1e-9,
        )
