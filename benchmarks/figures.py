"""The absolute time to compute and save a phase diagram."""

import statistics
import tempfile
from pathlib import Path

from benchmarks.harness import time_call
from lowdeg import plot
from lowdeg.plot.canvas import create_axes

TARGET_SECONDS = 2


def draw_and_save(n, path):
    ax = plot.phase_diagram(ax=create_axes("double", in_pyplot=False), n=n, D=64)
    plot.save(ax, path)
    return len(plot.data(ax))


def run(random):
    print("| work | median | worst | target |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as output_directory:
        for extension in ("pdf", "png"):
            # A fresh n each time, so that nothing is cached. The first run only loads the libraries.
            sizes = [10**12 + random.randrange(10**6) for _ in range(4)]
            times, cells = zip(
                *[time_call(draw_and_save, n, Path(output_directory, f"phase.{extension}")) for n in sizes][1:],
                strict=True,
            )
            label = f"phase diagram of {min(cells)} cells at n = 1e12, D = 64, saved as {extension.upper()}"
            print(
                f"| {label} | {statistics.median(times):.2f} s | {max(times):.2f} s | {TARGET_SECONDS} s |", flush=True
            )
