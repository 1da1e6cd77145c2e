"""The experiments behind fixtures/checkpoints-v*.json, each of which maps a case's name to its checkpoint's text.

The format 1 file was written at commit d3aa219. Never regenerate a fixture to make a test pass: users have such files.
Only public names may appear here, and the source of the functions and classes is part of their fingerprints.
To add a format: `python tests/checkpoint_cases.py OUTPUT.json`.
"""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import sympy.stats
from scipy import stats

import lowdeg as ld
from lowdeg import simulate, subspace


def create_exceedance_test(threshold):
    return lambda Y: (abs(Y) > threshold).sum()


def select_longest_row(Y):
    return Y[np.argmax((Y**2).sum(axis=1))]


class RandomSigns(ld.Law):
    def moment(self, k):
        return 1 - k % 2

    def sample(self, size, rng):
        return rng.choice([-1.0, 1.0], size)


LAWS = {
    "Gaussian": lambda: ld.Gaussian(0.5, 2),
    "BernoulliGaussian": lambda: ld.BernoulliGaussian(0.3),
    "Discrete": lambda: ld.Discrete([-1, "sqrt(2)"], ["1/3", "2/3"]),
    "Exponential": ld.Exponential,
    "Laplace": ld.Laplace,
    "Uniform": ld.Uniform,
    "StudentT": lambda: ld.StudentT(9),
    "GaussHermite": lambda: ld.GaussHermite(3),
    "GaussianMixture": lambda: ld.GaussianMixture([-1, 1], [0.5, 0.25], [0.5, 0.5]),
    "Empirical": lambda: ld.Empirical(np.arange(20) / 8 - 1),
    "Mixture": lambda: ld.Mixture([ld.Laplace().smoothed(0.5), ld.Rademacher()], [0.25, 0.75]),
    "smoothed": lambda: ld.Rademacher().smoothed(0.1),
    "standardized": lambda: ld.Discrete([0, 1, 5], [0.5, 0.25, 0.25]).standardized(),
    "truncated": lambda: ld.Laplace().truncated(2).standardized(),
    "as_law-norm": lambda: ld.as_law(stats.norm(1, 2)),
    # Format 1 hashed private names or bytecode for the rest.
    "replayed-FromDensity": lambda: ld.FromDensity("3 * (1 - x**2) / 4", (-1, 1)),
    "replayed-FromDensity-function": lambda: ld.FromDensity(lambda x: 2 * x, (0, 1)),
    "replayed-as_law-gamma": lambda: ld.as_law(stats.gamma(2)),
    "replayed-as_law-shifted": lambda: ld.as_law(stats.beta(2, 3, loc=-1, scale=2)),
    "replayed-as_law-uniform": lambda: ld.as_law(stats.uniform(-1, 3)),
    "replayed-as_law-continuous": lambda: ld.as_law(stats.truncexpon(2)),
    "replayed-as_law-discrete": lambda: ld.as_law(stats.boltzmann(0.5, 5)),
    "replayed-as_law-sympy": lambda: ld.as_law(sympy.stats.Gamma("X", 2, 3)),
    "replayed-user-law": RandomSigns,
}
PRIORS = [ld.Hypercube(4), ld.SparseSigned(5, 2), ld.SparseNonnegative(5, 2), ld.FiniteSet([[1, 0], [0.6, 0.8]])]
MODEL = ld.PlantedDirection(ld.SparseRademacher(0.25), ld.Sphere(3), 24)
MODELS = [
    MODEL,
    ld.SpikedWigner(2, ld.SparseSigned(6, 2)),
    ld.SpikedWishart(2, ld.SparseSigned(4, 2), 12),
    ld.TensorPCA(3, ld.Sphere(4), 3),
    ld.SingleIndex(ld.AbsLink(), ld.SparseSigned(4, 2), 12),
    ld.PlantedClique(10, 4),
    ld.PlantedDenseSubgraph(10, 4, 0.9, 0.3),
]
detect = partial(simulate.detection, D=2, trials=3, level=0.25, calibration=3)
recover = partial(simulate.recovery, D=2, trials=3)


def recover_with_law(create_law, **options):
    return recover(ld.PlantedDirection(create_law(), ld.Sphere(3), 12), **options)


CASES = {
    **{name: partial(recover_with_law, create_law) for name, create_law in LAWS.items()},
    **{type(x).__name__: partial(detect, ld.PlantedDirection(ld.Rademacher(), x, 12)) for x in PRIORS},
    **{
        type(link).__name__: partial(detect, ld.SingleIndex(link, ld.Sphere(3), 12))
        for link in (ld.SignLink(), ld.LinearLink(0.5))
    },
    **{f"{type(x).__name__}-test-{name}": partial(detect, x, test=name) for x in MODELS for name in x.tests()},
    **{f"{type(x).__name__}-reduction": partial(detect, x, test="reduction") for x in MODELS},
    # The sum-of-squares methods need an optional solver, whose results vary with its version.
    **{
        f"{type(x).__name__}-method-{name}": partial(recover, x, method=name)
        for x in MODELS
        for name in x.methods()
        if "sos" not in name and "squares" not in name and name != "kikuchi"
    },
    "kikuchi": partial(recover, ld.TensorPCA(3, ld.Hypercube(5), 4), method="kikuchi"),
    "advantage": partial(simulate.advantage, ld.PlantedDirection(ld.Gaussian(0.1, 1), ld.Sphere(2), 2), 1, trials=200),
    "normalized_mean": partial(simulate.normalized_mean, MODEL, "degree4", trials=200),
    "replayed-user-test": partial(detect, MODEL, test=create_exceedance_test(2)),
    "replayed-user-method": partial(recover, MODEL, method=select_longest_row),
    "replayed-partial": partial(recover, MODEL, method=partial(subspace.spectral, matrix="any_basis")),
    "replayed-named-function": partial(recover, MODEL, method=MODEL.methods()["spectral"]),
    "replayed-numpy-function": partial(detect, MODEL, test=np.linalg.norm),
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        for name, run_case in CASES.items():
            run_case(checkpoint=Path(directory, name))
        Path(sys.argv[1]).write_text(json.dumps({x: Path(directory, x).read_text() for x in CASES}, indent=0) + "\n")
