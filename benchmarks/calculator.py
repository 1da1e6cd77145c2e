"""Values and tables for the sparse Rademacher law, from Python and from the command line."""

import subprocess
import sys
from fractions import Fraction
from functools import partial

import numpy as np

import lowdeg as ld
from benchmarks import baselines
from benchmarks.harness import compare_timings, print_heading, time_call

FAMILY = ld.PlantedDirection(ld.SparseRademacher("rho"), ld.Sphere("d"), "n")


def draw_model(random):
    """rho, n and d, on both sides of the threshold rho d = sqrt(n)."""
    rho, n = Fraction(1, int(10 ** random.uniform(0.7, 4))), int(10 ** random.uniform(5, 15))
    return rho, n, int(n**0.5 / rho * 10 ** random.uniform(-1.5, 2))


def draw_axes(random, axis_length):
    ns = [int(10 ** random.uniform(4, 15)) for _ in range(axis_length)]
    return draw_model(random)[0], ns, [int(10 ** random.uniform(2, 9)) for _ in range(axis_length)]


def compute_value(rho, n, d, D):
    return ld.advantage(ld.PlantedDirection(ld.SparseRademacher(rho), ld.Sphere(d), n), D, digits=30)


def compute_grid(rho, ns, ds, D):
    return ld.table(FAMILY, D=D, rho=rho, n=ns, d=ds)


def check_values_agree(result, ball):
    return result.excess_bounds[0].to_ball() <= ball.upper() and ball.lower() <= result.excess_bounds[1].to_ball()


def check_grids_agree(frame, logarithms):
    return np.allclose(frame.log10_excess, logarithms.ravel(), rtol=0, atol=1e-8)


def run_python(*arguments):
    return subprocess.run([sys.executable, *arguments], check=True, capture_output=True, text=True).stdout


def run_value_command(rho, n, d, D):
    return run_python(
        "-m", "lowdeg", *f"advantage --mu SparseRademacher({rho}) -n {n} -d {d} -D {D} --digits 30".split()
    )


def run_grid_command(rho, ns, ds, D, format="csv"):
    n, d = (",".join(map(str, axis)) for axis in (ns, ds))
    return run_python(
        "-m", "lowdeg", *f"table --mu SparseRademacher({rho}) -n {n} -d {d} -D {D} --format {format}".split()
    )


def build_baseline_script(call):
    return lambda *case: run_python("-c", f"from benchmarks.baselines import *; {call.format(case)}")


def run(random):
    print_heading()
    cases = [(*draw_model(random), 100) for _ in range(22)]
    compare_timings(
        "value, D = 100, against `evaluate_with_mpmath`", 2, cases, compute_value, baselines.evaluate_with_mpmath
    )
    for D, target, repeats in ((1000, 3, 21), (4000, 8, 9), (20000, 20, 3)):
        cases = [(*draw_model(random), degree) for degree in [1000] + [D] * repeats]
        compare_timings(
            f"value, D = {D}", target, cases, compute_value, baselines.evaluate_with_flint, check_values_agree
        )
    for D, target in ((20, 2), (64, 3), (256, 10)):
        cases = [(*draw_axes(random, 200), D) for _ in range(6)]
        compare_timings(
            f"200 by 200 table, D = {D}", target, cases, compute_grid, baselines.tabulate_with_flint, check_grids_agree
        )
    for D in (20, 4000):
        cases = [(*draw_model(random), D) for _ in range(6)]
        compare_timings(
            f"`lowdeg advantage`, D = {D}",
            2,
            cases,
            run_value_command,
            build_baseline_script("print(evaluate_with_flint(*{}))"),
        )
    cases = [(*draw_axes(random, 3), 16) for _ in range(8)]
    label = "`lowdeg table`, 3 by 3, against `import pandas, sympy`"
    compare_timings(
        label, 1, cases, partial(run_grid_command, format="table"), lambda *_: run_python("-c", "import pandas, sympy")
    )
    for axis_length, D in ((200, 20), (200, 256), (1000, 20)):
        cases = [(*draw_axes(random, axis_length), D) for _ in range(4)]
        save_baseline = build_baseline_script("import sys; np.savetxt(sys.stdout, tabulate_with_flint(*{}))")
        compare_timings(
            f"`lowdeg table`, {axis_length} by {axis_length} as CSV, D = {D}", 2, cases, run_grid_command, save_baseline
        )

    print("\n| D | slowest of 9 values |\n| --- | --- |")
    models = [draw_model(random) for _ in range(9)]
    for D in (10**4, 10**5, 10**6):
        print(f"| {D} | {max(time_call(compute_value, *model, D)[0] for model in models) * 1e3:.3g} ms |")
    program = (
        "from benchmarks.calculator import *;"
        f"[compute_value(*model, 10**6) for model in {models}];"
        "print(next(line for line in open('/proc/self/status') if line.startswith('VmHWM')).split()[1])"
    )
    if sys.platform == "linux":
        print(
            f"\nPeak memory of a process that computes the nine at D = 1e6: {int(run_python('-c', program)) >> 10} MB"
        )
