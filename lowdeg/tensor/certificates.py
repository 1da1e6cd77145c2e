"""Proved bounds on the maximum of <A, x^3> over the unit sphere, and on its degree-4 relaxation.

For any t, with S_i the slices of the symmetrized tensor and X symmetric,

    max <A, x^3> <= sqrt(t + the top eigenvalue of X -> sum_i S_i X S_i - t tr(X) I).

The relaxation is at least the pseudo-mean of <A, x^3> at any feasible point. Both bounds include rounding errors, under
the assumptions of `lowdeg.relaxation.rounding_errors`.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lowdeg._numeric.eigenpairs import compute_dense_eigenpair
from lowdeg._parameters import parse_integer
from lowdeg._support import Floats
from lowdeg.errors import CertificationError
from lowdeg.relaxation.inputs import Tensor, require_feasible_dimension
from lowdeg.relaxation.rounding_errors import (
    bound_relative_error,
    certify_eigenvalue_bound,
    format_rounded_down,
    format_rounded_up,
)
from lowdeg.tensor.contractions import build_estimate, contract_axes, parse_order_three_tensor, symmetrize_tensor
from lowdeg.tensor.kronecker import (
    Spectrum,
    SymmetricBasis,
    build_dense_operator,
    compute_kronecker_spectrum,
    parse_kronecker_tensor,
)
from lowdeg.tensor.local_search import find_best_local_maximum, select_random_starts
from lowdeg.tensor.spectral_methods import unfold_tensor

_MAX_DEFAULT_CONFIRMED_DIMENSION, MAX_CONFIRMED_DIMENSION = 120, 170
_RESTART_COUNT = 64


@dataclass(frozen=True, eq=False, repr=False)
class Certificate:
    bound: float
    """An upper bound on the maximum if `confirmed`. If not, an estimate of one, which may be too low."""
    confirmed: bool
    """Whether a Cholesky factorisation proved `bound`, rounding errors included."""
    unfolding_bound: float
    """The weaker upper bound, the norm of the symmetrized unfolding. It is always proved."""
    lower: float
    """<A, x^3> at `direction`, less the possible rounding error. It is always proved."""
    direction: Floats

    def __repr__(self) -> str:
        lower, bound, unfolding_bound = (
            format_rounded_down(self.lower),
            format_rounded_up(self.bound),
            format_rounded_up(self.unfolding_bound),
        )
        if self.confirmed:
            status = f"confirmed by factorisation; the unfolding gives {unfolding_bound}"
            return f"{lower} <= max <A, x^3> <= {bound} ({status})"
        return f"{lower} <= max <A, x^3> <= {unfolding_bound} (proved); the better bound {bound} is only an estimate"


def _certify_square_root(matrix: Floats, trial_eigenvalue: float, offset: float) -> float | None:
    """Bound sqrt(top eigenvalue + `offset`) above, or return None if `trial_eigenvalue` cannot be certified."""
    eigenvalue_bound = certify_eigenvalue_bound(matrix, trial_eigenvalue)
    if eigenvalue_bound is None:
        return None
    return math.sqrt(eigenvalue_bound + offset + bound_relative_error(8) * (abs(eigenvalue_bound) + offset))


def _certify_unfolding_bound(tensor: Tensor, S: Floats) -> float:
    matrix = unfold_tensor(S)
    gram = matrix.T @ matrix
    # The same sums over absolute values make a matrix whose norm is at most |A|^2.
    error = bound_relative_error(len(matrix) + 20) * tensor.norm**2
    if (bound := _certify_square_root(gram, compute_dense_eigenpair(gram)[0] * (1 + 1e-10), error)) is None:
        raise CertificationError("the factorisation did not confirm the unfolding's norm")
    return bound


def _certify_kronecker_bound(tensor: Tensor, S: Floats, spectrum: Spectrum) -> float | None:
    d, t, basis = len(S), spectrum.t, SymmetricBasis(len(S))
    diagonal = np.flatnonzero(basis.identity)
    error = bound_relative_error(d + 30) * (tensor.norm**2 + t * d)
    for margin in (1e-8, 1e-4, 1e-2):
        matrix = build_dense_operator(S, basis)
        matrix[np.ix_(diagonal, diagonal)] -= t
        if bound := _certify_square_root(matrix, spectrum.eigenvalue + margin * spectrum.estimated_bound**2, t + error):
            return bound
        del matrix
    return None


def _bound_value_below(tensor: Tensor, x: Floats) -> float:
    """Bound <A, x^3> / |x|^3 below. Errors come from 3 inner products of length d, and 3 factors of |x|."""
    return float(contract_axes(tensor.entries, x)) - bound_relative_error(6 * len(x) + 20) * tensor.norm


def certificate(A: ArrayLike, *, confirm: bool | None = None) -> Certificate:
    """Bound the maximum of <A, x^3> over the unit sphere from both sides, for a tensor `A` of order 3.

    For noise the upper bound is of order d^(3/4), where the unfolding's norm is of order d. Confirming it factorizes
    a matrix of size d (d + 1) / 2: by default up to d = 120, with `confirm=True` up to d = 170, and with
    `confirm=False` never.

    >>> certificate(np.einsum("i,j,k", *[[1, 1]] * 3))    # the maximum is sqrt(8)
    2.82842 <= max <A, x^3> <= 2.82843 (confirmed by factorisation; the unfolding gives 2.82843)
    """
    tensor = parse_kronecker_tensor(A, "certificate", "sum_of_squares")
    d = len(tensor.entries)
    if confirm:
        require_feasible_dimension(
            d, lambda size: size <= MAX_CONFIRMED_DIMENSION, "confirming", "With confirm=False you get an estimate."
        )
    should_confirm = d <= _MAX_DEFAULT_CONFIRMED_DIMENSION if confirm is None else confirm
    S = symmetrize_tensor(tensor)
    spectrum = (
        compute_kronecker_spectrum(S, 1e-6, np.float64) if should_confirm else compute_kronecker_spectrum(S, 1e-3)
    )
    confirmed_bound = _certify_kronecker_bound(tensor, S, spectrum) if should_confirm else None
    if confirm and confirmed_bound is None:
        raise CertificationError("the factorisation did not confirm the bound; confirm=False gives an estimate")
    unfolding_bound = _certify_unfolding_bound(tensor, S)
    starts = [*spectrum.directions[:2], *select_random_starts(S, _RESTART_COUNT)]
    direction = build_estimate(tensor, find_best_local_maximum(S, starts).x).direction
    lower = _bound_value_below(tensor, direction)
    bound = min(unfolding_bound, confirmed_bound or max(spectrum.estimated_bound, lower))
    scale = tensor.scale
    return Certificate(scale * bound, confirmed_bound is not None, scale * unfolding_bound, scale * lower, direction)


_MAX_WITNESS_DIMENSION = 90


@dataclass(frozen=True, eq=False, repr=False)
class PseudoExpectation:
    """A feasible point of the degree-4 relaxation on the sphere. The arrays are its moments, rounded to doubles."""

    value: float
    """A proved lower bound on the pseudo-mean of <A, x^3>. No sum-of-squares proof of degree 4 bounds A by less."""
    least_eigenvalue: float
    """A proved lower bound on the eigenvalues of the moment matrix. It is positive, which verifies feasibility."""
    moment_matrix: Floats
    """The moments in the basis of the x_i, then for i <= j the x_i^2 and sqrt(2) x_i x_j."""
    d: int

    def moments(self, degree: int) -> Floats:
        """Return the pseudo-mean of x^(x degree), for a `degree` from 1 to 4."""
        degree, d, basis = parse_integer(degree, "degree", at_least=1, at_most=4), self.d, SymmetricBasis(self.d)
        if degree == 1:
            return np.asarray(self.moment_matrix[:d, d:] @ basis.identity)
        if degree == 2:
            return self.moment_matrix[:d, :d].copy()
        if degree == 3:
            return basis.unpack(self.moment_matrix[:d, d:])
        return basis.unpack(basis.unpack(self.moment_matrix[d:, d:]).T)

    def __repr__(self) -> str:
        lower = format_rounded_down(self.value)
        return f"the degree-4 relaxation of max <A, x^3> is at least {lower} (feasibility verified)"


def pseudo_expectation(A: ArrayLike) -> PseudoExpectation:
    """Build a feasible point of the degree-4 relaxation for `A` of order 3 (Hopkins, Shi and Steurer).

    Its third moments are proportional to S, and its fourth moments are those of the uniform law, perturbed just
    enough for feasibility. For noise its value grows as d^(3/4), while the true maximum grows as sqrt(d). It bounds
    the relaxation from below, and implies nothing about the maximum itself.
    """
    from scipy.linalg import eigvalsh, solve

    tensor = parse_order_three_tensor(A, "pseudo_expectation", "sum_of_squares")
    d = len(tensor.entries)
    require_feasible_dimension(
        d, lambda size: size <= _MAX_WITNESS_DIMENSION, "pseudo_expectation", "It forms a matrix of side d (d + 3) / 2."
    )
    S, basis = symmetrize_tensor(tensor), SymmetricBasis(d)
    slices, identity = basis.pack(S), basis.identity
    # Each is a symmetric 4-tensor, so any combination of them satisfies the linear constraints.
    uniform = (np.outer(identity, identity) + 2 * np.eye(basis.size)) / (d * (d + 2))
    perturbation = 2 * build_dense_operator(S, basis) + slices.T @ slices
    mass = float(identity @ perturbation @ identity)
    mixture_weight = 0.9 / max(1 - float(eigvalsh(perturbation / mass, uniform, subset_by_index=(0, 0))[0]), 0.1)
    fourth_moments = (1 - mixture_weight) * uniform + (mixture_weight / mass) * perturbation
    second_moments = basis.unpack(fourth_moments @ identity)
    strength = 0.999 / math.sqrt(eigvalsh(slices @ solve(fourth_moments, slices.T, assume_a="pos"), second_moments)[-1])
    matrix = np.block([[second_moments, strength * slices], [strength * slices.T, fourth_moments]])

    # The witness is what exact arithmetic would build with these coefficients, divided by its total mass.
    fourth_error = bound_relative_error(2 * d + 40) * (
        abs(1 - mixture_weight) + 3 * mixture_weight / mass * tensor.norm**2
    )
    error = (1 + math.sqrt(d)) * fourth_error + bound_relative_error(20) * strength * tensor.norm
    max_mass = math.fsum(second_moments.diagonal()) + 2 * d * fourth_error
    eigenvalue_bound = certify_eigenvalue_bound(-matrix, -0.99 * float(eigvalsh(matrix, subset_by_index=(0, 0))[0]))
    if eigenvalue_bound is None or eigenvalue_bound + error >= 0:
        raise CertificationError("rounding errors hide whether the witness is feasible; symmetrise A first")
    min_norm = (
        float(np.linalg.norm(S.ravel())) * (1 - bound_relative_error(S.size + 8))
        - bound_relative_error(10) * tensor.norm
    )
    value = tensor.scale * strength * max(min_norm, 0) ** 2 / max_mass
    return PseudoExpectation(value, -(eigenvalue_bound + error) / max_mass, matrix, d)
