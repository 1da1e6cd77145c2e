"""Fingerprints of user code and of models."""

import runpy
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import count
from types import ModuleType, SimpleNamespace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from checkpoint_cases import MODEL, create_exceedance_test, detect, recover
from scipy import stats

import lowdeg as ld
from lowdeg import subspace
from lowdeg.simulate.fingerprint import compute_fingerprint

THRESHOLD = 40


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run"


@dataclass
class ExceedanceCounter:
    threshold: float

    def __call__(self, Y):
        return (abs(Y) > self.threshold).sum()


def count_exceedances(Y, threshold):
    return (abs(Y) > threshold).sum()


def create_module_test(threshold):
    config = ModuleType("config")
    config.threshold = threshold
    return lambda Y: count_exceedances(Y, config.threshold)


def create_class_attribute_test(value):
    class Config:
        threshold = value

    return lambda Y: count_exceedances(Y, Config.threshold)


def create_named_tuple_test(threshold):
    class Counter(NamedTuple):
        def __call__(self, Y):
            return count_exceedances(Y, threshold)

    return Counter()


def create_cached_test(threshold):
    get_threshold = lru_cache(lambda: threshold)
    return lambda Y: count_exceedances(Y, get_threshold())


def create_container_test(container, read):
    return lambda Y: count_exceedances(Y, read(container))


@pytest.mark.parametrize(
    "create_test",
    [
        create_exceedance_test,
        create_module_test,
        create_class_attribute_test,
        create_cached_test,
        ExceedanceCounter,
        create_named_tuple_test,
        lambda t: ExceedanceCounter(t).__call__,
        lambda t: partial(count_exceedances, threshold=t),
        lambda t: lambda Y, t=t: count_exceedances(Y, t),
        lambda t: lambda Y, *, t=t: count_exceedances(Y, t),
        lambda t: eval(f"lambda Y: (abs(Y) > {t}).sum()", {}),
        lambda t: create_container_test({"t": [t]}, lambda x: x["t"][0]),
        lambda t: create_container_test({t, "a", None}, lambda x: max(x - {"a", None})),
        lambda t: create_container_test(np.r_[np.zeros(5000), t, np.zeros(5000)], np.max),
        lambda t: create_container_test(np.float32(t), float),
        lambda t: create_container_test(pd.DataFrame({"t": [t]}), lambda x: x.t[0]),
        lambda t: create_container_test(SimpleNamespace(t=t), lambda x: x.t),
        lambda t: create_container_test(stats.norm(t), lambda x: x.mean()),
        lambda t: create_container_test(ld.Gaussian(t, 1), lambda x: float(x.moment(1))),
    ],
)
def test_captured_value_changes_fingerprint(path, create_test):
    initial_fingerprint = compute_fingerprint(create_test(40))
    expected = detect(MODEL, test=create_test(40), checkpoint=path)
    np.random.random()
    assert compute_fingerprint(create_test(40)) == initial_fingerprint
    assert detect(MODEL, test=create_test(40), checkpoint=path).equals(expected)
    content = path.read_bytes()
    with pytest.raises(ld.LowdegError, match="it has test = "):
        detect(MODEL, test=create_test(41), checkpoint=path)
    assert path.read_bytes() == content


def test_global_of_nested_function_changes_fingerprint(path, monkeypatch):
    def count_rows(Y):
        return sum(count_exceedances(row, THRESHOLD) for row in Y)

    detect(MODEL, test=lambda Y: count_rows(Y), checkpoint=path)
    monkeypatch.setitem(globals(), "THRESHOLD", 41)
    with pytest.raises(ld.LowdegError, match="it has test = "):
        detect(MODEL, test=lambda Y: count_rows(Y), checkpoint=path)


def test_fingerprint_ignores_comments_and_layout(tmp_path):
    indices = count()

    def compute_source_fingerprint(source):
        (file := tmp_path / f"module_{next(indices)}.py").write_text(source)
        exec(compile(source, str(file), "exec"), namespace := {"__name__": file.stem})
        return compute_fingerprint(namespace["f"])

    original = compute_source_fingerprint("def f(Y):\n    return Y > 4\n")
    assert compute_source_fingerprint('\n\ndef f( Y ):\n    """Text."""\n    return (Y>4)  # Comment\n') == original
    assert compute_source_fingerprint("def f(Y):\n    return Y >= 4\n") != original
    line = "f = [lambda Y: Y > 4, lambda Y: Y >= 4]"
    assert (
        compute_source_fingerprint("f = lambda Y: Y > 4")
        == compute_source_fingerprint(f"{line}[0]")
        != compute_source_fingerprint(f"{line}[1]")
    )


def test_stateful_function_resumes(path):
    class Memoized:
        def __init__(self):
            self.calls = []

        @cached_property
        def weights(self):
            return np.arange(3)

        def __call__(self, Y):
            self.calls.append(len(Y))
            return (Y @ self.weights).max()

    test = Memoized()
    for instance in (test, test, test, Memoized()):
        assert detect(MODEL, test=instance, checkpoint=path).equals(detect(MODEL, test=Memoized()))


def test_changed_sampler_of_second_model_is_rejected(path):
    class Clipped(ld.Law):
        def __init__(self, limit):
            self._limit = limit

        def moment(self, k):
            return ld.Gaussian(0, 1).moment(k)

        def sample(self, size, rng):
            return rng.standard_normal(size).clip(max=self._limit)

    def run_sweep(limit):
        return recover({"a": MODEL, "b": ld.PlantedDirection(Clipped(limit), ld.Sphere(3), 9)}, checkpoint=path)

    assert run_sweep(40).equals(run_sweep(40))
    with pytest.raises(ld.LowdegError, match="it has models = "):
        run_sweep(41)
    Clipped.sample = lambda self, size, rng: rng.standard_normal(size).clip(min=-self._limit)
    with pytest.raises(ld.LowdegError, match="it has models = "):
        run_sweep(40)


def test_fingerprint_ignores_private_names(request):
    values = [ld.Rademacher().smoothed(0.1), ld.as_law(stats.gamma(2, scale=3)), MODEL.methods()["spectral"]]
    expected = list(map(compute_fingerprint, values))
    for renamed in (type(values[0]), type(values[1]), values[2].func):
        for attribute in ("__name__", "__qualname__", "__module__"):
            request.addfinalizer(partial(setattr, renamed, attribute, getattr(renamed, attribute)))
            setattr(renamed, attribute, "lowdeg.renamed")
    assert list(map(compute_fingerprint, values)) == expected
    assert compute_fingerprint(subspace.recover) != compute_fingerprint(subspace.spectral)


def test_source_edited_after_import_is_not_used(tmp_path):
    (file := tmp_path / "script.py").write_text("def f(Y):\n    return Y > 71\n")
    stale = runpy.run_path(file)["f"]
    file.write_text("def f(Y):\n    return Y > 712\n")
    assert compute_fingerprint(stale) != compute_fingerprint(runpy.run_path(file)["f"])
