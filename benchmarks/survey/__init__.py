"""Every public function and subcommand, on every law, prior and model: small, large, and ten times large.

`survey:PATTERN` runs only the rows that match a regular expression. It needs Linux.
"""

import importlib
import math
import re
import statistics
from collections import defaultdict
from dataclasses import replace
from fractions import Fraction

import numpy as np

import lowdeg as ld
from benchmarks import baselines
from benchmarks.harness import parse_model
from benchmarks.survey.calls import COMMAND_JOBS, PER_PROBLEM_JOBS, STANDALONE_JOBS
from benchmarks.survey.job import TIMEOUT_SECONDS, Measurement, measure_in_subprocess
from benchmarks.survey.problems import iterate_problems

_MAX_WORST_ROWS = 30
# A faster call is not ranked, whatever its ratio to the reference.
_MIN_RANKED_SECONDS = 0.5
_PRELOADED = ("pandas", "sympy", "scipy.stats", "scipy.sparse.linalg", "matplotlib.figure")


def iterate_jobs(random):
    for subject, text in iterate_problems(random):
        setup = f"text = {text!r}; family = parse_model(text); model = family.at(n=n, d=d)"
        yield from (replace(job, setup=setup, subject=subject) for job in PER_PROBLEM_JOBS)
    yield from STANDALONE_JOBS
    yield from COMMAND_JOBS


def _build_namespace(random):
    n, seed = int(10 ** random.uniform(8, 10)), random.randrange(2**32)
    return {
        **{name: getattr(ld, name) for name in dir(ld)},
        "ld": ld,
        "np": np,
        "math": math,
        "baselines": baselines,
        "parse_model": parse_model,
        "n": n,
        "d": int(n**0.5 * random.uniform(1, 3)),
        "RHO": Fraction(1, random.randrange(5, 50)),
        "seed": seed,
        "rng": np.random.default_rng(seed),
        "axis": lambda start, count: [int(start * x) for x in np.geomspace(1, 100, count).tolist()],
    }


def _format_cell(measurement):
    if math.isinf(measurement.seconds):
        return f"over {TIMEOUT_SECONDS} s"
    return f"{measurement.seconds:.3g} s, {measurement.megabytes:.0f} MB" + (
        f" ({measurement.error_message[:60]})" if measurement.error_message else ""
    )


def _print_worst(results, namespace):
    """Rank calls by their ratio to the baseline, or else to the median over problems, or else to linear growth."""
    times_by_call, ranked = defaultdict(list), []
    for job, size, measurement in results:
        if not measurement.error_message:
            times_by_call[job.call, size].append(measurement.seconds)
    for job, size, measurement in results:
        if measurement.seconds > _MIN_RANKED_SECONDS:
            if job.baseline:
                reference, seconds = (
                    "baseline",
                    measure_in_subprocess(job.baseline, job.setup, namespace | {"size": size}).seconds,
                )
            elif job.subject:
                reference, seconds = "median problem", statistics.median(times_by_call[job.call, size] or [math.nan])
            elif size == job.sizes[-1] and times_by_call[job.call, job.sizes[-2]]:
                reference, seconds = "10 times a tenth the size", 10 * times_by_call[job.call, job.sizes[-2]][0]
            else:
                continue
            ranked.append((min(measurement.seconds, TIMEOUT_SECONDS) / seconds, reference, job, size, measurement))
    print("\n| worst | on | size | took | times slower | than |\n" + "| --- " * 6 + "|")
    for ratio, reference, job, size, measurement in sorted((x for x in ranked if x[0] > 1), key=lambda x: -x[0])[
        :_MAX_WORST_ROWS
    ]:
        print(f"| `{job.call}` | {job.subject} | {size} | {_format_cell(measurement)} | {ratio:.3g} | {reference} |")


def run(random, pattern=""):
    for module in _PRELOADED:
        importlib.import_module(module)
    namespace, results = _build_namespace(random), []
    print("| call | on | sizes | small | large | ten times large |\n" + "| --- " * 6 + "|")
    for job in iterate_jobs(random):
        if re.search(pattern, f"{job.call} {job.subject}"):
            measurement, cells = Measurement(0), []
            for size in job.sizes:
                if not math.isinf(measurement.seconds):
                    measurement = measure_in_subprocess(job.call, job.setup, namespace | {"size": size})
                    results.append((job, size, measurement))
                cells.append(_format_cell(measurement))
            print(f"| `{job.call}` | {job.subject} | {job.sizes} | {' | '.join(cells)} |", flush=True)
    _print_worst(results, namespace)
