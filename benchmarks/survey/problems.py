"""Every law, prior and model, as a family in n and d whose threshold is near d = sqrt(n)."""

import math

LAWS = [
    "Gaussian(0, 1 + 1/sqrt(d))",
    "Rademacher()",
    "SparseRademacher({p})",
    "BernoulliGaussian({p})",
    "Discrete([-1, {p}, 2], [1/2, 1/4, 1/4]).standardized()",
    "GaussianMixture([-{p}, {p}], [1 - {p}**2, 1 - {p}**2], [1/2, 1/2])",
    "GaussHermite({m})",
    "Uniform()",
    "Laplace()",
    "Exponential()",
    "StudentT(30000 + {m})",
    "Mixture([Laplace(), Rademacher()], [{p}, 1 - {p}])",
    "SparseRademacher({p}).smoothed({p})",
    "BernoulliGaussian({p}).truncated({m})",
    "FromMoments([1, 0, 1, 0, 3 + {p}, 0, 30, 0, 500])",
    "FromDensity('3*(1 - x**2)/4', (-1, 1))",
    "FromDensity('1/(2*cosh(pi*x/2))')",
    "Empirical({samples})",
]
PRIORS = [
    "Hypercube(d)",
    "SparseSigned(d, sqrt(d))",
    "SparseNonnegative(d, sqrt(d))",
    "FromOverlap(Discrete([0, 1], [1 - 1/d, 1/d]))",
]
MODELS = [
    "PlantedDirection(Gaussian(1/d, 1), FiniteSet([[3/5, 4/5], [1, 0], [-5/13, 12/13]]), n)",
    "PlantedDirection(Gaussian(1/d, 1), FiniteSet({vectors}), n)",
    "TensorPCA({m}*n**(3/8), Sphere(d))",
    "SpikedWigner({p}*sqrt(n)/d, Sphere(d))",
    "SpikedWishart({p}/sqrt(d), Sphere(d), n)",
    "SingleIndex(AbsLink(), Sphere(d), sqrt(n))",
    "SingleIndex(SignLink(), Sphere(d), n**(1/4))",
    "SingleIndex(LinearLink({p}), Sphere(d), n**(1/4))",
    "PlantedClique(n, n/d)",
    "PlantedDenseSubgraph(n, n/d, 2*{p}, {p})",
]


def iterate_problems(random):
    """Yield each problem's short name and constructor text, with parameters drawn from `random`."""
    texts = [
        *((law, f"PlantedDirection({law}, Sphere(d), n)") for law in LAWS),
        *((prior, f"PlantedDirection(Rademacher(), {prior}, n)") for prior in PRIORS),
        *((model, model) for model in MODELS),
    ]
    for name, text in texts:
        parameters = {"p": round(random.uniform(0.05, 0.3), 3), "m": random.randrange(3, 7)}
        samples = [round(random.gauss(0, 1), 3) for _ in range(100)]
        rows = [[random.gauss(0, 1) for _ in range(4)] for _ in range(30)]
        vectors = [[round(x / math.hypot(*row), 6) for x in row] for row in rows]
        yield (
            name.format(**parameters, samples="100 samples", vectors="30 rounded vectors"),
            text.format(**parameters, samples=samples, vectors=vectors),
        )
