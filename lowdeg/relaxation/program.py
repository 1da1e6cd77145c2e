"""The semidefinite program of degree 2r, and the upper bound that its dual solution proves.

On the sphere, a multiple of |x|^2 lifts every monomial to degree 2r or 2r - 1. So the unknowns are the moments of
those two degrees, and the moment matrix needs only the monomials of degrees r and r - 1. An even polynomial needs
only 2r and r.
"""

import signal
import warnings
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from lowdeg._support import Floats
from lowdeg.errors import LowdegError
from lowdeg.relaxation.monomials import (
    build_squared_norm_multiplier,
    count_monomials,
    count_orderings,
    list_monomials,
    multiply_monomials,
    rank_monomials,
)
from lowdeg.relaxation.polynomial import Polynomial
from lowdeg.relaxation.rounding_errors import bound_relative_error


class Solution(NamedTuple):
    moments: Floats | None
    factor: Floats
    """Each column holds the coefficients of one polynomial in the sum of squares."""
    converged: bool


def _import_cvxpy() -> Any:
    try:
        import_module("scs")
        return import_module("cvxpy")
    except ImportError:
        raise LowdegError("sum of squares needs the sdp extra (CVXPY, SCS): pip install '.[sdp]' in a clone") from None


class Program:
    """A lifted polynomial is one vector: the coefficients of degree 2r, then those of degree 2r - 1 if any."""

    def __init__(self, d: int, degree: int, is_even: bool) -> None:
        from scipy.sparse import csr_array, eye_array

        self.d, self.degree = d, degree
        degree_offsets = (0,) if is_even else (0, 1)
        self.orderings = np.concatenate([count_orderings(d, degree - offset) for offset in degree_offsets])
        self.degree_slices = slice(count_monomials(d, degree)), slice(count_monomials(d, degree), None)
        self._basis_scales = np.sqrt(
            np.concatenate([count_orderings(d, degree // 2 - offset) for offset in degree_offsets])
        )
        self.matrix_size = len(self._basis_scales)

        identity = eye_array(len(self.orderings), format="csc")
        self.lifts = {degree - offset: identity[:, self.degree_slices[offset]] for offset in degree_offsets}
        """For each degree, the matrix that lifts a form."""
        for lower_degree in range(degree - 2, -1, -2 if is_even else -1):
            self.lifts[lower_degree] = self.lifts[lower_degree + 2] @ build_squared_norm_multiplier(d, lower_degree)
        self.one = self.lifts[0] @ np.ones(1)

        bases = [list_monomials(d, degree // 2 - offset) for offset in degree_offsets]
        flat_indices = np.arange(self.matrix_size**2).reshape(self.matrix_size, self.matrix_size)
        basis_slices = slice(len(bases[0])), slice(len(bases[0]), None)
        self.expansion = csr_array((len(self.orderings), self.matrix_size**2))
        """The map from a flattened matrix Q to the lifted polynomial b^T Q b, for the basis b of monomials."""
        for left, rows in zip(bases, basis_slices, strict=False):
            for right, columns in zip(bases, basis_slices, strict=False):
                lift = self.lifts[left.shape[1] + right.shape[1]]
                coordinates = (
                    rank_monomials(multiply_monomials(left, right)).ravel(),
                    flat_indices[rows, columns].ravel(),
                )
                self.expansion += lift @ csr_array(
                    (np.ones(len(coordinates[0])), coordinates), (lift.shape[1], self.matrix_size**2)
                )

    def lift_forms(self, forms: dict[int, Floats]) -> Floats:
        total: Floats = np.sum([self.lifts[degree] @ form for degree, form in forms.items()], axis=0)
        return total

    def extract_second_moments(self, moments: Floats) -> Floats:
        variables = list_monomials(self.d, 1)
        matrix: Floats = (self.lifts[2].T @ moments)[rank_monomials(multiply_monomials(variables, variables))]
        return matrix

    def solve(self, objective: Floats, iterations: int, tolerance: float) -> Solution:
        """Maximize the pseudo-mean of the lifted polynomial `objective`."""
        cvxpy = _import_cvxpy()
        from scipy.sparse import diags_array

        # In orthonormal coordinates of symmetric tensors the constraint is almost an isometry, so SCS converges fast.
        scales = 1 / np.sqrt(self.orderings)
        objective_norm = float(np.linalg.norm(objective * scales)) or 1.0
        weights = np.outer(self._basis_scales, self._basis_scales).ravel()
        unknowns = cvxpy.Variable(len(scales))
        entries = (diags_array(weights) @ self.expansion.T @ diags_array(scales)) @ unknowns
        cone = cvxpy.reshape(entries, (self.matrix_size, self.matrix_size), order="C") >> 0
        problem = cvxpy.Problem(
            cvxpy.Maximize((objective * scales / objective_norm) @ unknowns),
            [cone, (self.one * scales) @ unknowns == 1],
        )
        with warnings.catch_warnings():
            # An early stop is reported in the result, and the bound does not depend on the solver.
            warnings.filterwarnings("ignore", "Solution may be inaccurate")
            options = {"max_iters": iterations, "eps_abs": tolerance, "eps_rel": tolerance}
            data, solving_chain, inverse_data = problem.get_problem_data(cvxpy.SCS, solver_opts=options)
            raw_solution = solving_chain.solve_via_data(problem, data, solver_opts=options)
            if raw_solution["info"]["status_val"] == import_module("scs").SIGINT:
                # SCS catches Ctrl-C itself, and CVXPY would report only a failure.
                signal.raise_signal(signal.SIGINT)
            try:
                problem.unpack_results(raw_solution, solving_chain, inverse_data)
            except cvxpy.SolverError:
                unknowns.value = None
        if unknowns.value is None:
            return Solution(None, np.zeros((self.matrix_size, 1)), False)
        values, vectors = np.linalg.eigh(cone.dual_value)
        factor = self._basis_scales[:, None] * vectors * np.sqrt(objective_norm * values.clip(0))
        return Solution(unknowns.value * scales, factor, problem.status == cvxpy.OPTIMAL)


def certify_upper_bound(polynomial: Polynomial, program: Program, factor: Floats) -> float:
    """Return a proved upper bound on `polynomial` from any `factor`, however far it is from optimal.

    On the sphere p <= p + |factor^T b|^2 = level + residual, and a form is at most its tensor's Frobenius norm.
    """

    def add_squares(forms: dict[int, Floats], columns: Floats) -> Floats:
        total: Floats = program.lift_forms(forms) + program.expansion @ (columns @ columns.T).ravel()
        return total

    def bound_on_sphere(lifted: Floats) -> float:
        return sum(
            float(np.linalg.norm(lifted[indices] / np.sqrt(program.orderings[indices])))
            for indices in program.degree_slices
        )

    total = add_squares(polynomial.forms, factor)
    # Any level gives a true bound. This one leaves the least residual.
    dual_one = program.one / program.orderings
    level = float(total @ dual_one / (program.one @ dual_one))
    magnitudes = add_squares({degree: np.abs(form) for degree, form in polynomial.forms.items()}, np.abs(factor))
    # A term passes through an inner product, a row of a sparse matrix, and the products that built the lifts.
    max_row_length = int(np.diff(program.expansion.tocsr().indptr).max())
    rounding_count = program.matrix_size + max_row_length + program.degree * (program.d + 2) + 8
    slack = bound_relative_error(rounding_count) * bound_on_sphere(magnitudes + abs(level) * program.one)
    residual = bound_on_sphere(total - level * program.one) * (
        1 + bound_relative_error(len(total) + 2 * program.degree + 8)
    )
    return polynomial.scale * (level + (residual + slack + polynomial.error))
