"""A request just above or far above a limit gives a one-line error, within memory and CPU time limits."""

import resource

import numpy as np
import pytest
from processes import MEMORY_LIMIT_BYTES, run_expecting_error

import lowdeg as ld
from lowdeg._engines import symbolic as formulas

pytestmark = pytest.mark.slow

CPU_LIMIT = {resource.RLIMIT_CPU: 6}
VALUE = "advantage --mu Rademacher -d 10"
TABLE = "table --mu Rademacher -D 4"
SIMULATE = "simulate --mu Rademacher"
EXCESSIVE_REQUESTS = {
    "D": (f"{VALUE} -n 10 -D 1000001", "at most 1000000"),
    "D far": (f"{VALUE} -n 10 -D 1e19999", "at most 1000000"),
    "D with another prior": (f"{VALUE} -n 10 -D 20001 --prior 'Hypercube(d)'", "20000"),
    "D of an enclosure": ("enclose --mu Rademacher -d 10 -n 10 -D 1e30+1", "at most 1" + "0" * 30),
    "digits": (f"{VALUE} -n 10 -D 4 --digits 1001", "at most 1000,"),
    "digits far": (f"{VALUE} -n 10 -D 4 --digits 1000000000000", "at most 1000,"),
    "cells": (f"{TABLE} -n 1:3163 -d 1:3162", "10001406 cells"),
    "cells far": (f"{TABLE} -n 1:1e7 -d 1:1e7", "100000000000000 cells"),
    "axis far": (f"{TABLE} -n 1:1e12 -d 10", "over 10000000 values"),
    "axis of many ranges": (f"{TABLE} -n 1:1e7,log:1:2:1e7 -d 10", "20000000 cells"),
    "length": (f"{VALUE} -D 4 -n {'1' * 10_001}", "the limit is 10000"),
    "length far": (f"{VALUE} -D 4 -n {'1' * 100_000}x", "the limit is 10000"),
    "depth": (f"{VALUE} -D 4 -n {'+'.join('1' * 101)}", "more than 100 deep"),
    "depth far": (f"{VALUE} -D 4 -n 1{'-' * 9000}1", "nested"),
    "size": (f"{VALUE} -D 4 -n 1e20001", "1e-20000 to 1e20000"),
    "size far": (f"{VALUE} -D 4 -n 9**9**9", "1e-20000 to 1e20000"),
    "trials": (f"{SIMULATE} -n 10 -d 2 --trials 10000001", "at most 10000000"),
    "simulated cells": (f"{SIMULATE} -n 1:11 -d 1:9091", "100000"),
    "simulated memory": (f"{SIMULATE} -n 1e6 -d 1e5", "GB of memory"),
    "drawn memory": ("sample --mu Rademacher -n 1e6 -d 140 -o Y.npy", "GB of memory"),
    "random numbers": (f"{SIMULATE} -n 1e7 -d 10 --trials 1e7", "random numbers"),
    "formula degree": ("formula --mu Rademacher -D 257", "at most 256"),
    "formula terms": ("formula --mu 'SparseRademacher(rho)' -D 256", "limit is 200000"),
    "formula terms far": ("formula --mu 'GaussianMixture([a,b],[v,w],[p,1-p])' -D 256", "limit is 200000"),
    "formula of a power": ("formula --mu 'Gaussian((a+b+c+e+f)**2000, 1)' -D 2", "over 200000 terms"),
    "endless file": ("weights --mu /dev/zero", "at most 256 MB"),
}


@pytest.mark.parametrize(("command", "cause"), EXCESSIVE_REQUESTS.values(), ids=EXCESSIVE_REQUESTS)
def test_request_above_limit_is_rejected(command, cause, tmp_path):
    assert cause in run_expecting_error(command, tmp_path, resource_limits=CPU_LIMIT)


@pytest.mark.parametrize(
    ("command", "name", "size", "cause"),
    [
        ("weights --mu", "law.csv", 2**28, "not UTF-8 text"),
        ("weights --mu", "law.csv", 2**28 + 1, "at most 256 MB"),
        ("typeset", "table.json", 2**36, "at most 256 MB"),
    ],
)
def test_oversized_text_file_is_rejected(command, name, size, cause, tmp_path):
    with open(tmp_path / name, "wb") as file:
        file.truncate(size)
    assert cause in run_expecting_error(f"{command} {name}", tmp_path, resource_limits=CPU_LIMIT)


def test_array_above_available_memory_is_rejected(tmp_path):
    np.lib.format.open_memmap(tmp_path / "Y.npy", "w+", np.float64, (MEMORY_LIMIT_BYTES // 8, 2))
    assert "2.15 GB of memory" in run_expecting_error("recover Y.npy", tmp_path, resource_limits=CPU_LIMIT)


def test_growth_estimate_accepts_formula_at_term_limit(monkeypatch):
    family = ld.PlantedDirection(ld.Gaussian(0, "v"), ld.Sphere("d"), "n")
    _, factors = formulas._compute_factored_terms(family.series(), 40, 40)
    size = sum(len(c.numerator) + len(m.numerator) for c, m in factors if len(c.numerator))
    monkeypatch.setattr(formulas, "MAX_TERMS", size)
    assert len(formulas.derive_term_formulas(family.series(), 40)) == 21
    with pytest.raises(ld.LowdegError, match="on course"):
        formulas.derive_term_formulas(family.series(), 60)
