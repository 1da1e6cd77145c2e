"""Tables of the standard models, the cost of a value against the size, and D = infinity."""

import math
import statistics
from fractions import Fraction

import numpy as np

import lowdeg as ld
from benchmarks import baselines
from benchmarks.harness import compare_timings, parse_model, print_heading, time_call

AXIS_LENGTH = 60
TABLES = [
    ("SpikedWigner(snr, Sphere(d))", "snr", "d"),
    ("SpikedWigner(snr, Hypercube(d))", "snr", "d"),
    ("SpikedWigner(0.5, SparseSigned(d, s))", "d", "s"),
    ("SpikedWishart(0.5, Sphere(d), n)", "n", "d"),
    ("SpikedWishart(snr, Sphere(1e6), n)", "snr", "n"),
    ("SpikedWishart(0.5, SparseSigned(1e9, s), n)", "n", "s"),
    ("SingleIndex(AbsLink(), Sphere(d), n)", "n", "d"),
    ("SingleIndex(SignLink(), SparseSigned(d, s), 1e4)", "d", "s"),
    ("SingleIndex(LinearLink(snr), Sphere(1e6), n)", "snr", "n"),
    ("TensorPCA(s, Sphere(d))", "s", "d"),
    ("PlantedClique(n, s)", "n", "s"),
    ("PlantedClique(n, n**p)", "n", "p"),
    ("PlantedDenseSubgraph(n, s, 0.3, 0.1)", "n", "s"),
    ("PlantedDenseSubgraph(1e6, 500, p, q)", "p", "q"),
]
VALUES = [
    "SpikedWigner(0.8, Sphere(n))",
    "SpikedWigner(0.8, Hypercube(n))",
    "SpikedWishart(0.8, SparseSigned(n, sqrt(n)), n)",
    "SingleIndex(SignLink(), Sphere(n), sqrt(n))",
    "PlantedDirection(SparseRademacher(0.1), Sphere(20*n), n)",
    "PlantedClique(n, sqrt(n))",
]


def _draw_axis(rng, name):
    shift = rng.uniform(1, 2)
    if name in "nds":
        ends = (10, 1e4) if name == "s" else (1e5, 1e12)
        return [int(x * shift) for x in np.geomspace(*ends, AXIS_LENGTH)]
    return [round(x * shift, 4) for x in np.linspace(0.05, 0.9 if name == "snr" else 0.45, AXIS_LENGTH).tolist()]


def _compare_table(rng, text, *names):
    D, family = 20 if text.startswith("Planted") else 64, parse_model(text)
    compare_timings(
        f"`{text}` over {', '.join(names)}, D = {D}",
        0.1,
        [
            ({name: _draw_axis(rng, name) for name in names}, _draw_axis(rng, "n"), _draw_axis(rng, "d"))
            for _ in range(6)
        ],
        lambda axes, *_: ld.table(family, D=D, **axes),
        lambda _, ns, ds: baselines.tabulate_with_flint(Fraction(1, 100), ns, ds, D),
    )


def run(rng):
    print_heading()
    for row in TABLES:
        _compare_table(rng, *row)
    print("\n| one value | D = 64, n = 1e4 | n = 1e30 | D = inf, n = 1e4 | n = 1e30 |\n" + "| --- " * 5 + "|")
    for text in VALUES:
        cells = []
        for D in (64, math.inf):
            for size in (10**4, 10**30):
                models = [parse_model(text).at(n=rng.randrange(size, 2 * size)) for _ in range(5)]
                cells.append(f"{1e3 * statistics.median(time_call(ld.advantage, x, D)[0] for x in models):.3g} ms")
        print(f"| `{text}` | {' | '.join(cells)} |", flush=True)
