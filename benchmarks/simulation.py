"""Power against a plain NumPy loop, and recovery against scikit-learn's FastICA."""

import math
import tracemalloc
import warnings

import numpy as np
from sklearn.decomposition import FastICA

import lowdeg as ld
from benchmarks import baselines
from benchmarks.harness import compare_timings, print_heading, time_call
from lowdeg import simulate, subspace

FAMILY = ld.PlantedDirection(ld.SparseRademacher("rho"), ld.Sphere("d"), "n")
RHO = 0.1


def measure_powers(sizes, d, trials, seed):
    return simulate.detection(
        FAMILY, trials=trials, calibration=max(trials, 19), seed=seed, rho=RHO, n=sizes, d=d
    ).power.to_numpy(), trials


def measure_baseline_powers(sizes, d, trials, seed):
    return np.array([baselines.measure_power_with_numpy(RHO, n, d, trials, seed)[0] for n in sizes])


def check_powers_agree(result, baseline_result):
    """The baseline thresholds M and lowdeg thresholds H, so compare only where the baseline's power is 1."""
    power, trials = result
    return np.all(power[baseline_result == 1] > 1 - 2 / math.sqrt(trials))


def recover_with_fast_ica(Y, v, seed):
    """Return the squared overlap of the component nearest to `v`, a choice that favors FastICA."""
    with warnings.catch_warnings(action="ignore"):
        sources = FastICA(random_state=seed).fit_transform(Y)
    return max(subspace.squared_overlap(source, v) for source in sources.T)


def recover_with_lowdeg(Y, v, seed):
    return subspace.squared_overlap(subspace.recover(Y).vector, v)


def compare_recovery(random, rho, n, dimensions):
    """Print one row, and return the line that counts each program's successes."""
    seeds = [random.randrange(2**32) for _ in dimensions]
    draws = (simulate.sample(FAMILY, seed, rho=rho, n=n, d=d) for seed, d in zip(seeds, dimensions, strict=True))
    overlaps = []

    def record_overlaps(result, baseline_result):
        overlaps.append((result, baseline_result))
        return True

    cases = ((draw.data, draw.vector, seed) for draw, seed in zip(draws, seeds, strict=True))
    label = f"`recover`, rho = {rho}, n = {n}, d = {min(dimensions)} to {max(dimensions)}"
    compare_timings(label, 20, cases, recover_with_lowdeg, recover_with_fast_ica, record_overlaps)
    result, baseline_result = np.sum(np.array(overlaps) > 0.9, axis=0)
    summary = f"At rho = {rho}, the squared overlap passed 0.9 in {result} of {len(overlaps)} draws"
    return f"{summary}; for FastICA, {baseline_result}."


def run(random, scale=1):
    """`scale` divides every n, for a quick check that the suite runs."""

    def generate_cases(sizes, d, trials):
        sizes = [round(n / scale) for n in sizes]
        return [(sizes, d, count, random.randrange(2**32)) for count in (2, trials, trials, trials)]

    print_heading()
    for n, d, trials in ((10_000, 50, 100), (20_000, 100, 40), (20_000, 200, 20)):
        label = f"a cell of `detection`, n = {n}, d = {d}, {trials} trials"
        compare_timings(
            label, 3, generate_cases([n], d, trials), measure_powers, measure_baseline_powers, check_powers_agree
        )
    for spacing, sizes in (("evenly", np.linspace(2000, 24_000, 12)), ("by ratio", np.geomspace(2000, 20_000, 12))):
        label = f"12 values of n from {sizes[0]:.0f} to {sizes[-1]:.0f}, spaced {spacing}, d = 50, 40 trials"
        compare_timings(
            label, 10, generate_cases(sizes, 50, 40), measure_powers, measure_baseline_powers, check_powers_agree
        )
    summaries = [compare_recovery(random, rho, 10_000 // scale, [60, 60, 70, 80, 90, 100]) for rho in (1, RHO)]
    tracemalloc.start()
    seconds, _ = time_call(measure_powers, [10**7 // scale], 10, 2, 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    memory = f"`detection` at n = 1e7, d = 10, with 2 trials and 19 to calibrate: {seconds:.2g} s, {peak / 1e6:.2g} MB."
    print("", *summaries, memory, sep="\n")
