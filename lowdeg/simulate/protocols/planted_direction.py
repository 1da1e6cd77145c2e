"""The simulation protocol of the planted direction."""

import math
from functools import cached_property, partial
from typing import Any

import numpy as np

from lowdeg import subspace
from lowdeg._expressions import approximate
from lowdeg._support import Floats, is_overridden
from lowdeg.errors import LowdegError
from lowdeg.laws.expansion import HermiteExpansion, find_first_weight_degree
from lowdeg.models.base import has_sample_override
from lowdeg.models.planted_direction import PlantedDirection, replace_component
from lowdeg.models.trials import Batch, Draw, Method, Route, SimulationProtocol, Test, View
from lowdeg.simulate.protocols.estimates import get_candidate_vectors, parse_method_result
from lowdeg.simulate.protocols.fast_routes import StreamingRoute
from lowdeg.simulate.protocols.likelihood import approximate_hermite_means, stack_hermite_values, sum_truncated_product
from lowdeg.subspace.eigenvectors import compute_extreme_direction, compute_row_matrix
from lowdeg.subspace.row_sums import MAX_DEGREE, sum_hermite_values
from lowdeg.subspace.span import NoBasisError
from lowdeg.subspace.statistics import RowStatistic


def select_statistic_degree(mu: HermiteExpansion) -> int:
    """Return k*, the degree of the first nonzero Hermite weight of `mu`, or 4 if there is none."""
    degree = find_first_weight_degree(mu) or 4
    if degree > MAX_DEGREE:
        raise LowdegError(f"{mu} has k* = {degree}, but tests and methods by name stop at degree {MAX_DEGREE}")
    return degree


def require_two_rows(n: int) -> None:
    if n < 2:
        raise LowdegError("the reduction splits the rows in two, so n must be at least 2")


def _orthonormalize_columns(columns: Floats) -> Floats:
    """Return the Gram-Schmidt basis. The signs that LAPACK chooses would bias its distribution."""
    orthogonal, triangular = np.linalg.qr(columns)
    basis: Floats = orthogonal * np.copysign(1, triangular.diagonal())
    return basis


def _change_basis(draw: Draw, basis: Floats) -> Draw:
    """Return `draw` with `basis` as its data, and the direction that `basis` maps to a positive multiple of v."""
    if len(draw.data) < draw.data.shape[1] or (draw.vector is not None and not draw.vector.any()):
        raise LowdegError("the columns have no other basis, as n < d or this draw's vector is zero; raise n")
    if draw.vector is None:
        return Draw(basis)
    direction = np.linalg.lstsq(basis, draw.vector)[0]
    return Draw(basis, direction / np.linalg.norm(direction), draw.vector)


def _estimate_direction(matrix: str, degree: int, Y: Floats) -> Floats:
    """Run `subspace.spectral` without its input validation, so that n <= d is allowed."""
    return compute_extreme_direction(compute_row_matrix(Y, matrix, degree))


def _run_span_method(method: Method, Y: Floats) -> object:
    """Run `method`. A sample with n <= d or a zero vector is a failed trial, not an error."""
    try:
        return method(Y)
    except NoBasisError:
        return None


def _compute_held_out_statistic(method: Method, degree: int, Y: Floats) -> float:
    """Estimate u on half of the rows, and project the others on it. Under the null the projections are N(0, 1)."""
    training, held_out = np.split(Y, [len(Y) // 2])
    direction, _ = parse_method_result(method(training), Y.shape[1])
    if direction is None:
        return 0.0
    return abs(sum_hermite_values(held_out @ direction[:, None], degree).item()) / math.sqrt(len(held_out))


class PlantedDirectionProtocol[ModelType: PlantedDirection](SimulationProtocol[ModelType]):
    def _sample_subspace(self, rng: np.random.Generator, null: bool = False) -> Draw:
        """Draw Y = B R, where B is Gaussian but for its first column v, and R is Haar given its first row u.

        This has the distribution of the built-in `sample`, so an override of `sample` replaces it.
        """
        if null or is_overridden(self.model, "sample", PlantedDirection):
            return self.model.sample(rng, null)
        _, _, n, d = sampler = self.model._sampler
        direction, vector = sampler.sample_direction(rng), sampler.sample_entries(n, rng)
        columns = np.column_stack([vector, rng.standard_normal((n, d - 1))])
        rotation = _orthonormalize_columns(np.column_stack([direction, rng.standard_normal((d, d - 1))])).T
        return Draw(columns @ rotation, direction, vector)

    def _sample_orthonormal_basis(self, rng: np.random.Generator, null: bool = False) -> Draw:
        """Draw a uniformly random orthonormal basis of the column span of Y."""
        draw = self.model.sample(rng, null)
        rotation = _orthonormalize_columns(rng.standard_normal((min(draw.data.shape),) * 2))
        return _change_basis(draw, _orthonormalize_columns(draw.data) @ rotation)

    def _sample_gaussian_basis(self, rng: np.random.Generator, null: bool = False) -> Draw:
        """Draw Y times a Gaussian d-by-d matrix."""
        draw = self.model.sample(rng, null)
        return _change_basis(draw, draw.data @ rng.standard_normal((draw.data.shape[1],) * 2))

    def build_views(self) -> dict[str, View]:
        return {
            "subspace": self._sample_subspace,
            "orthonormal": self._sample_orthonormal_basis,
            "any_basis": self._sample_gaussian_basis,
        }

    def get_data_size(self) -> int:
        return self.model._sampler.n * self.model._sampler.d

    def get_scratch_size(self) -> int:
        return 6 * self.model._sampler.d**2

    def build_tests(self) -> dict[str, Test]:
        mu = self.model.mu
        degree, has_fourth_moment = select_statistic_degree(mu), mu._max_degree is None or mu._max_degree >= 4
        return {
            "spectral": subspace.HermiteNorm(degree),
            "centred": subspace.CentredNorm(),
            "coordinate": subspace.CoordinateSums(degree, get_candidate_vectors(self.model.prior)),
            "degree4": subspace.Quartic(-1 if has_fourth_moment and approximate_hermite_means(mu, 4)[4] < 0 else 1),
            "trace_power": subspace.TracePower(),
        }

    def build_methods(self) -> dict[str, Method]:
        return {
            "spectral": partial(_estimate_direction, "hermite", select_statistic_degree(self.model.mu)),
            "centred": partial(_estimate_direction, "centred", 4),
            "any_basis": partial(_run_span_method, partial(subspace.spectral, matrix="any_basis")),
            **{name: partial(_run_span_method, method) for name, method in subspace.CHECKED_METHODS.items()},
        }

    def build_reduction(self, method: Method) -> Test:
        require_two_rows(self.model._sampler.n)
        return partial(_compute_held_out_statistic, method, select_statistic_degree(self.model.mu))

    def find_fast_route(self, test: Test) -> Route[Any] | None:
        return StreamingRoute(test, self.model._sampler) if isinstance(test, RowStatistic) else None

    def select_recovery_target(
        self, draw: Draw, direction: Floats, vector: Floats | None
    ) -> tuple[Floats, Floats | None]:
        return draw.data @ direction if vector is None else vector, draw.vector

    @cached_property
    def _sorted_atoms(self) -> Floats:
        return np.sort([float(approximate(atom)) for atom in self.model.mu._atom_values or ()])

    def round_estimate(self, estimate: Floats) -> Floats | None:
        atoms = self._sorted_atoms
        return atoms[np.searchsorted((atoms[1:] + atoms[:-1]) / 2, estimate)] if atoms.size else None

    def build_excess_sampler(self, D: int) -> Batch:
        self.model._require_bound()
        means = approximate_hermite_means(self.model.mu, D)
        return partial(self._sample_excess, means, has_sample_override(self.model))

    def _sample_excess(self, means: Floats, has_override: bool, count: int, rng: np.random.Generator) -> Floats:
        """Estimate the excess `count` times. Given u', row y has the likelihood ratio sum_j (E h_j) h_j(<y, u'>)."""
        _, _, n, d = sampler = self.model._sampler
        if has_override:
            projections = np.array([self.model.sample(rng).data @ sampler.sample_direction(rng) for _ in range(count)])
        else:
            planted, replicas = (np.array([sampler.sample_direction(rng) for _ in range(count)]) for _ in range(2))
            entries = sampler.sample_entries(count * n, rng).reshape(count, n)
            rows = replace_component(rng.standard_normal((count, n, d)), planted, entries)
            projections = (rows @ replicas[..., None])[..., 0]
        with np.errstate(all="ignore"):
            return sum_truncated_product(stack_hermite_values(projections.T, len(means) - 1) * means[:, None, None])
