"""The simulation protocol of the single-index model. Each row of the data holds x, and then the label y."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from lowdeg._support import Floats, is_built_in, is_overridden
from lowdeg.errors import LowdegError
from lowdeg.links import AbsLink, LinearLink, Link, SignLink
from lowdeg.matrix.eigenpairs import compute_extreme_eigenpair, find_largest_indices, scatter_entries
from lowdeg.matrix.labels import compute_bounded_weights
from lowdeg.models.base import has_sample_override
from lowdeg.models.single_index import SingleIndex, sample_labels
from lowdeg.models.trials import MATRIX_VIEW, Batch, Draw, Method, SimulationProtocol, Test, View
from lowdeg.simulate.protocols.estimates import get_candidate_vectors, get_sparsity, parse_method_result, round_to_prior
from lowdeg.simulate.protocols.likelihood import stack_hermite_values, sum_truncated_product
from lowdeg.simulate.protocols.planted_direction import require_two_rows, select_statistic_degree
from lowdeg.subspace.row_sums import compute_partial_trace, sum_hermite_values

type ScoreFunction = Callable[[Floats], Floats]
"""Maps labels y to T(y) = E[h_k(z) | y], where k is the link's k*."""

_PILOT_SAMPLE_SIZE, _BIN_COUNT = 1 << 17, 64


def _find_bins(edges: Floats, labels: Floats) -> NDArray[np.intp]:
    """Return each label's bin index. Each edge is a bin by itself, so that an atom is not mixed with its neighbors."""
    return np.searchsorted(edges, labels, "left") + np.searchsorted(edges, labels, "right")


def _get_bin_scores(edges: Floats, bin_means: Floats, labels: Floats) -> Floats:
    return bin_means[_find_bins(edges, labels)]


def _evaluate_second_hermite(labels: Floats) -> Floats:
    return sum_hermite_values(labels[None], 2)


def _build_score_function(link: Link, degree: int) -> ScoreFunction:
    """Return T for the link's k* = `degree`. At degree 1 it may be scaled by a positive factor.

    Without a closed form, T is the mean of h_degree(z) in each bin of labels, on a pilot sample with a fixed seed.
    """
    if type(link) in (SignLink, LinearLink):
        return np.positive
    if type(link) is AbsLink:
        return _evaluate_second_hermite
    rng = np.random.default_rng([degree, _PILOT_SAMPLE_SIZE])
    z = rng.standard_normal(_PILOT_SAMPLE_SIZE)
    labels = sample_labels(link, z, rng)
    # The outermost bins are narrower, as rare labels can be the most informative.
    levels = (1 - np.cos(np.linspace(0, math.pi, _BIN_COUNT + 1)[1:-1])) / 2
    edges = np.unique(np.quantile(labels, levels, method="lower"))
    bins, size = _find_bins(edges, labels), 2 * len(edges) + 1
    totals, counts = np.bincount(bins, sum_hermite_values(z[None], degree), size), np.bincount(bins, minlength=size)
    return partial(_get_bin_scores, edges, totals / np.maximum(counts, 1))


def _normalize_weights(weights: Floats) -> Floats:
    return weights / (np.hypot.reduce(np.abs(weights)) or 1.0)


@dataclass(frozen=True)
class _WeightedRowSums:
    """Algorithms that sum a Hermite polynomial of x over the rows, with weights T(y). `degree` is the link's k*."""

    degree: int
    score_labels: ScoreFunction

    def compute_weights(self, data: Floats) -> Floats:
        return _normalize_weights(self.score_labels(data[:, -1]))

    def sum_rows(self, data: Floats) -> Floats:
        """Return a vector at odd degree, or a matrix. Its planted mean is a positive multiple of u or of u u^T."""
        rows, weights = data[:, :-1], self.score_labels(data[:, -1])
        if self.degree == 2:
            weights = compute_bounded_weights(np.maximum(1 + math.sqrt(2) * weights, 0))
        return compute_partial_trace(rows, self.degree, _normalize_weights(weights))

    def compute_spectral_statistic(self, data: Floats) -> float:
        total = self.sum_rows(data)
        return float(np.linalg.norm(total)) if total.ndim == 1 else compute_extreme_eigenpair(total).value

    def estimate_direction(self, data: Floats) -> Floats:
        total = self.sum_rows(data)
        return total if total.ndim == 1 else compute_extreme_eigenpair(total).direction

    def _compute_z_scores(self, data: Floats, vectors: Floats | None) -> Floats:
        """Sum T(y) h(<v, x>), at null variance 1, for each coordinate or each row v of `vectors`, up to v's sign."""
        projections = data[:, :-1] if vectors is None else data[:, :-1] @ vectors.T
        sums = sum_hermite_values(projections, self.degree, self.compute_weights(data))
        return np.abs(sums) if self.degree % 2 else sums

    def compute_coordinate_statistic(self, vectors: Floats | None, data: Floats) -> float:
        return float(self._compute_z_scores(data, vectors).max())

    def estimate_sparse_direction(self, s: int, data: Floats) -> Floats:
        support = find_largest_indices(self._compute_z_scores(data, None), s)
        return scatter_entries(self.estimate_direction(data[:, np.append(support, -1)]), support, data.shape[1] - 1)

    def compute_held_out_statistic(self, method: Method, data: Floats) -> float:
        training, held_out = np.split(data, [len(data) // 2])
        direction, _ = parse_method_result(method(training), data.shape[1] - 1)
        return 0.0 if direction is None else self.compute_coordinate_statistic(direction[None], held_out)


class SingleIndexProtocol(SimulationProtocol[SingleIndex]):
    @cached_property
    def _row_sums(self) -> _WeightedRowSums:
        degree = select_statistic_degree(self.model.link)
        return _WeightedRowSums(degree, _build_score_function(self.model.link, degree))

    def _sample_spectral_matrix(self, rng: np.random.Generator, null: bool) -> Draw:
        """Draw the weighted sum. At degree 1 that is a vector, shown as the last row of the covariance of x and T."""
        draw, degree = self.model.sample(rng, null), self._row_sums.degree
        if degree == 1:
            weights = self._row_sums.compute_weights(draw.data)
            joint = np.column_stack([draw.data[:, :-1] / math.sqrt(len(weights)), weights])
            return Draw(joint.T @ joint, draw.direction)
        if degree % 2:
            raise LowdegError(f"{self.model.link} has k* = {degree}, which gives a vector and no matrix")
        total = self._row_sums.sum_rows(draw.data)
        return Draw((total + total.T) / 2, draw.direction)

    def build_views(self) -> dict[str, View]:
        return {MATRIX_VIEW: self._sample_spectral_matrix}

    def get_data_size(self) -> int:
        n, d = self.model._input_shape
        return n * (d + 1)

    def get_scratch_size(self) -> int:
        return 6 * self.model._input_shape[1] ** 2

    def build_tests(self) -> dict[str, Test]:
        return {
            "spectral": self._row_sums.compute_spectral_statistic,
            "coordinate": partial(self._row_sums.compute_coordinate_statistic, get_candidate_vectors(self.model.prior)),
        }

    def build_methods(self) -> dict[str, Method]:
        methods: dict[str, Method] = {"spectral": self._row_sums.estimate_direction}
        if (s := get_sparsity(self.model.prior)) is not None:
            methods["diagonal_thresholding"] = partial(self._row_sums.estimate_sparse_direction, s)
        return methods

    def build_reduction(self, method: Method) -> Test:
        require_two_rows(self.model._input_shape[0])
        return partial(self._row_sums.compute_held_out_statistic, method)

    def round_estimate(self, estimate: Floats) -> Floats | None:
        return round_to_prior(self.model.prior, estimate)

    def build_excess_sampler(self, D: int) -> Batch:
        link = self.model.link
        parent = next(filter(is_built_in, type(link).__mro__))
        if has_sample_override(link) and not is_overridden(link, "posterior", parent):
            raise LowdegError(
                f"{type(link).__name__} overrides sample(z, rng) but inherits posterior(y, rng), which describes the "
                "built-in labels; override both for a Monte Carlo advantage"
            )
        return partial(self._sample_excess, D)

    def _sample_excess(self, D: int, count: int, rng: np.random.Generator) -> Floats:
        """Estimate the excess `count` times.

        A row's likelihood ratio given u' is sum_j E[h_j(z) | y] h_j(<u', x>). One posterior draw estimates the means.
        """
        model = self.model
        projections, labels = np.empty((2, model._input_shape[0], count))
        for trial in range(count):
            data = model.sample(rng).data
            projections[:, trial], labels[:, trial] = data[:, :-1] @ model.prior.sample(rng), data[:, -1]
        z = np.asarray(model.link.posterior(labels.ravel(), rng), dtype=np.float64)
        if z.shape != (labels.size,):
            raise LowdegError(f"posterior(y, rng) of {model.link} must return one z for each label")
        factors = stack_hermite_values(projections, D) * stack_hermite_values(z.reshape(labels.shape), D)
        return sum_truncated_product(factors)
