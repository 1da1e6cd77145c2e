"""python -m benchmarks [SUITE ...] [--seed N]"""

import argparse
import compileall
import importlib
import os
import pkgutil
import random

# One thread. This must come before NumPy is loaded.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")

SUITES = [
    module.name
    for module in pkgutil.iter_modules([os.path.dirname(__file__)])
    if module.name not in ("__main__", "baselines", "harness")
]

parser = argparse.ArgumentParser(usage=__doc__)
parser.add_argument("suites", nargs="*", default=SUITES, help=", ".join(SUITES))
parser.add_argument("--seed", type=int, default=1)
options = parser.parse_args()
# An installed package comes with its bytecode, and commands are timed as whole processes.
for package in ("lowdeg", "benchmarks"):
    compileall.compile_dir(importlib.import_module(package).__path__[0], quiet=1)
for suite in options.suites:
    print(f"\n## {suite}\n")
    name, *pattern = suite.split(":", 1)
    importlib.import_module(f"benchmarks.{name}").run(random.Random(options.seed), *pattern)
