"""The simulation protocols of the spiked Wigner and Wishart models.

Their fast routes sample a tridiagonal matrix. The noise and the spectrum are rotation invariant, so u may be the first
coordinate for every prior. Householder reflections that fix u then make the matrix tridiagonal, with entries whose
distributions are known exactly.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from lowdeg import matrix
from lowdeg._numeric.eigenpairs import compute_tridiagonal_eigenpair
from lowdeg._support import Floats
from lowdeg.matrix.eigenpairs import compute_extreme_eigenpair, parse_end_sign
from lowdeg.models import SpikedWigner, SpikedWishart
from lowdeg.models.trials import Batch, Draw, Method, Route, Test
from lowdeg.priors import Prior
from lowdeg.simulate.protocols.estimates import get_candidate_vectors, get_sparsity, round_to_prior
from lowdeg.simulate.protocols.fast_routes import DirectRoute
from lowdeg.simulate.protocols.gaussian_noise import GaussianNoiseProtocol
from lowdeg.simulate.protocols.planted_direction import PlantedDirectionProtocol
from lowdeg.subspace.row_sums import require_finite

_BYTES_PER_ROW = 160
# With more rows, double precision cannot resolve the fluctuations of a covariance.
_MAX_ROW_COUNT = 10**20


def _build_matrix_methods(prior: Prior, end: str = "top") -> dict[str, Method]:
    """Return the recovery methods for a symmetric matrix with an outlier at this `end` of its spectrum."""
    methods: dict[str, Method] = {"spectral": partial(matrix.eigenpair, end=end)}
    if (s := get_sparsity(prior)) is not None:
        methods["diagonal_thresholding"] = partial(matrix.diagonal_thresholding, s=s, end=end)
    return methods


def _compute_tridiagonal_eigenvalue(diagonal: Floats, off_diagonal: Floats) -> float:
    """Return the top eigenvalue. Bisection squares the entries, so they are rescaled first."""
    scale = float(max(np.abs(require_finite(diagonal)).max(), off_diagonal.max(initial=0)))
    return scale * compute_tridiagonal_eigenpair(diagonal / scale, off_diagonal / scale)[0]


def _compute_top_eigenvalue(Y: Floats) -> float:
    return matrix.eigenpair(Y).value


def _maximize_quadratic_form(vectors: Floats | None, Y: Floats) -> float:
    """Return the maximum of v^T Y v over the rows v of `vectors`, or over the coordinate vectors if it is None."""
    return float((Y.diagonal() if vectors is None else (vectors @ Y * vectors).sum(axis=1)).max())


def _sample_wigner_eigenvalue(model: SpikedWigner, null: bool, rng: np.random.Generator) -> float:
    d = model._matrix_size
    diagonal = math.sqrt(2 / d) * rng.standard_normal(d)
    diagonal[0] += 0 if null else model._float_snr
    return _compute_tridiagonal_eigenvalue(diagonal, np.sqrt(rng.chisquare(np.arange(d - 1, 0, -1)) / d))


class WignerProtocol(GaussianNoiseProtocol[SpikedWigner]):
    def get_data_size(self) -> int:
        return self.model._matrix_size**2

    def build_tests(self) -> dict[str, Test]:
        coordinate_test = partial(_maximize_quadratic_form, get_candidate_vectors(self.model.prior))
        return {"spectral": _compute_top_eigenvalue, "coordinate": coordinate_test, "trace": np.trace}

    def build_methods(self) -> dict[str, Method]:
        return _build_matrix_methods(self.model.prior)

    def find_fast_route(self, test: Test) -> Route[Any] | None:
        d = self.model._matrix_size
        return DirectRoute(_sample_wigner_eigenvalue, d, d, _BYTES_PER_ROW) if test is _compute_top_eigenvalue else None

    def round_estimate(self, estimate: Floats) -> Floats | None:
        return round_to_prior(self.model.prior, estimate)

    def build_excess_sampler(self, D: int) -> Batch:
        return partial(self._sample_excess, self.model._float_snr, math.sqrt(2 / self.model._matrix_size), D)


@np.errstate(all="ignore")
def _compute_covariance(Y: Floats) -> Floats:
    return require_finite(Y.T @ Y / len(Y))


def _run_on_covariance(method: Method, Y: Floats) -> object:
    return method(_compute_covariance(Y))


@dataclass(frozen=True)
class _CovarianceEigenvalue:
    """The top eigenvalue of Y^T Y / n, or the negative of the bottom one."""

    end: str

    def __call__(self, Y: Floats) -> float:
        if (sign := parse_end_sign(self.end)) < 0 and len(Y) < Y.shape[1]:
            # The bottom eigenvalue is exactly 0, and its rounding error must not count as evidence.
            return 0.0
        return sign * compute_extreme_eigenpair(_compute_covariance(Y), sign).value


def _get_outlier_end(model: SpikedWishart) -> str:
    """Return the end of the covariance's spectrum at which the spike causes an outlier."""
    return "bottom" if model._planted_variance < 1 else "top"


def _sample_wishart_eigenvalue(model: SpikedWishart, null: bool, rng: np.random.Generator) -> float:
    """Use that Y^T Y has the nonzero eigenvalues of B B^T, for a bidiagonal B whose squared entries are chi-squared."""
    n, d, sign = model._sampler.n, model._sampler.d, parse_end_sign(_get_outlier_end(model))
    if sign < 0 and n < d:
        return 0.0
    indices = np.arange(min(d, n + 1), dtype=np.float64)
    # When n < d, the last diagonal entry of B is 0, which a gamma variable of shape 0 gives.
    diagonal_squares = 2 / n * rng.standard_gamma((float(n) - indices) / 2)
    subdiagonal_squares = 2 / n * rng.standard_gamma((d - indices[1:]) / 2)
    diagonal_squares[0] *= 1 if null else model._planted_variance
    return _compute_tridiagonal_eigenvalue(
        sign * (diagonal_squares + np.append(0, subdiagonal_squares)),
        np.sqrt(diagonal_squares[:-1]) * np.sqrt(subdiagonal_squares),
    )


class WishartProtocol(PlantedDirectionProtocol[SpikedWishart]):
    def build_tests(self) -> dict[str, Test]:
        # The two edges of the spectrum are not equally far from 1, so a norm would miss an outlier at the bottom.
        return super().build_tests() | {"spectral": _CovarianceEigenvalue(_get_outlier_end(self.model))}

    def build_methods(self) -> dict[str, Method]:
        methods = _build_matrix_methods(self.model.prior, _get_outlier_end(self.model))
        return {**super().build_methods(), **{name: partial(_run_on_covariance, x) for name, x in methods.items()}}

    def find_fast_route(self, test: Test) -> Route[Any] | None:
        n, d, end = self.model._sampler.n, self.model._sampler.d, _get_outlier_end(self.model)
        if test != _CovarianceEigenvalue(end) or n > _MAX_ROW_COUNT:
            return super().find_fast_route(test)
        return DirectRoute(_sample_wishart_eigenvalue, (n, d, end), min(d, n + 1), _BYTES_PER_ROW)

    def select_recovery_target(
        self, draw: Draw, direction: Floats, vector: Floats | None
    ) -> tuple[Floats, Floats | None]:
        """Compare with u itself: Y u is Gaussian, so it has no structure to recover."""
        return direction, draw.direction

    def round_estimate(self, estimate: Floats) -> Floats | None:
        return round_to_prior(self.model.prior, estimate)
