"""The base class of links, which define how a label y depends on z = <u, x> in a single-index model."""

from fractions import Fraction

import numpy as np
from flint import arb

from lowdeg._expressions import Parameter, get_free_names, to_ball
from lowdeg._numeric import INFINITY, use_precision
from lowdeg._parameters import format_value
from lowdeg._rings import MAX_SUMMED_DEGREE
from lowdeg._support import Floats, is_overridden
from lowdeg.errors import LowdegError
from lowdeg.laws.envelope import WeightEnvelope
from lowdeg.laws.expansion import HermiteExpansion
from lowdeg.laws.kernel import KernelBound, Pole

_VALIDATED_WEIGHT_COUNT = 1024


def sum_geometric_series(ratio: arb) -> arb:
    return 1 / (1 - ratio) if ratio < 1 else INFINITY


class Link(HermiteExpansion):
    """A link. A subclass defines `hermite_weights(D)`, b_j = E (E[h_j(z)

    y])^2, and `sample` for simulation.
    """

    def sample(self, z: Floats, rng: np.random.Generator) -> Floats:
        """Return a label for each entry of `z`, using the generator `rng`."""
        raise LowdegError(f"{self} cannot be drawn from: it has no sample(z, rng)")

    def posterior(self, y: Floats, rng: np.random.Generator) -> Floats:
        """Return, for each label in `y`, an independent sample of z conditioned on that label."""
        raise LowdegError(f"{self} has no Monte Carlo advantage: it has no posterior(y, rng), which draws z given y")

    def _get_cautions(self) -> dict[str, str]:
        """Warn of lattice methods if phi diverges at 1, as the label then determines z up to finitely many values."""
        if self._divergence_radius != 1:
            return {}
        return {
            "lattice": "the labels are noiseless, so with more rows than dimensions elimination or lattice "
            "reduction may win where low-degree polynomials fail."
        }

    def _load_user_weights(self, D: int) -> list[Parameter]:
        weights = super()._load_user_weights(D)
        with use_precision(64):
            for j, weight in enumerate(weights):
                if not get_free_names(weight) and to_ball(weight) > 1:
                    raise LowdegError(f"{type(self).__name__} has b_{j} > 1; a link's weights are at most 1")
        return weights

    def _validate_weights(self, D: int) -> None:
        if is_overridden(self, "hermite_weights", HermiteExpansion) and not is_overridden(
            self, "kernel", HermiteExpansion
        ):
            self._load_user_weights(D if D <= MAX_SUMMED_DEGREE else _VALIDATED_WEIGHT_COUNT)

    def _build_kernel_bound(self) -> KernelBound:
        """Bound phi by 1 / (1 - t) by default: conditional expectation is a contraction, so no weight exceeds 1."""
        return self._build_exact_kernel() or sum_geometric_series

    def _find_pole(self) -> Pole:
        return Pole(Fraction(1), lambda _: arb(2), is_exact=False)

    def _build_envelope(self, j0: int) -> WeightEnvelope:
        self._validate_weights(64)
        proof = (
            r"By Jensen's inequality, $b_j = \mathbb{E}(\mathbb{E}[h_j(z) \mid y])^2 \le \mathbb{E}\, h_j(z)^2 = 1$."
        )
        return WeightEnvelope([(Fraction(1), Fraction(1), Fraction(0))], proof)


def require_link(value: object) -> Link:
    if not isinstance(value, Link):
        raise LowdegError(f"link must be a link such as AbsLink(), not {format_value(value)}")
    return value
