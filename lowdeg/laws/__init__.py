"""Laws of the planted coordinate. The command line accepts every law in `__all__`."""

from lowdeg.laws.affine import Smoothed, Standardized
from lowdeg.laws.base import Law
from lowdeg.laws.bernoulli_gaussian import BernoulliGaussian
from lowdeg.laws.conversions import as_law, read_law
from lowdeg.laws.discrete import Discrete
from lowdeg.laws.empirical import Empirical
from lowdeg.laws.exponential import Exponential, Laplace
from lowdeg.laws.from_density import FromDensity
from lowdeg.laws.from_moments import FromMoments
from lowdeg.laws.gauss_hermite import GaussHermite
from lowdeg.laws.gaussian import Gaussian
from lowdeg.laws.gaussian_mixture import GaussianMixture
from lowdeg.laws.mixture import Mixture
from lowdeg.laws.rademacher import Rademacher, SparseRademacher
from lowdeg.laws.student_t import StudentT
from lowdeg.laws.truncated import Truncated
from lowdeg.laws.uniform import Uniform

# These classes derive from `Law`, so its module cannot import them.
Law._transformations = {"standardized": Standardized, "smoothed": Smoothed, "truncated": Truncated}

__all__ = [
    "BernoulliGaussian",
    "Discrete",
    "Empirical",
    "Exponential",
    "FromDensity",
    "FromMoments",
    "GaussHermite",
    "Gaussian",
    "GaussianMixture",
    "Laplace",
    "Law",
    "Mixture",
    "Rademacher",
    "SparseRademacher",
    "StudentT",
    "Uniform",
    "as_law",
    "read_law",
]
