"""Rows that are non-Gaussian along one hidden direction."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from lowdeg._expressions import Count
from lowdeg._parameters import POSITIVE_INTEGER, Number, parse_integer
from lowdeg._support import Floats
from lowdeg.errors import LowdegError
from lowdeg.laws.base import Law, reject_overflow, require_law
from lowdeg.models.base import Model, sample_direction
from lowdeg.models.trials import Draw
from lowdeg.priors.base import Prior, require_prior
from lowdeg.series.overlap.key_lemma import Overlap, Power


def replace_component(rows: Floats, direction: Floats, vector: Floats) -> Floats:
    """Return `rows` with their component along `direction` replaced by `vector`. All three may be stacked."""
    planted: Floats = (vector[..., None] - rows @ direction[..., None]) * direction[..., None, :]
    planted += rows
    return planted


class RowSampler(NamedTuple):
    """The bound parameters of a planted direction, with validated draws from its law and its prior."""

    mu: Law
    prior: Prior
    n: int
    d: int

    def sample_direction(self, rng: np.random.Generator) -> Floats:
        return sample_direction(self.prior, self.d, rng)

    def sample_entries(self, size: int, rng: np.random.Generator) -> Floats:
        with reject_overflow(self.mu):
            entries = np.asarray(self.mu.sample(size, rng), dtype=np.float64)
        if entries.shape != (size,) or not np.isfinite(entries).all():
            raise LowdegError(f"sample({size}, rng) of {self.mu} must return {size} numbers that a double can hold")
        return entries


class PlantedDirection(Model):
    """n rows with law `mu` along a hidden unit vector u drawn from `prior`, and Gaussian orthogonal to it.

    Under the null the rows are N(0, I). By the key lemma of Mao and Wein,
    Adv^2 = sum over k <= D of E <u, u'>^k [t^k] phi(t)^n, where phi holds the Hermite weights of mu.

    >>> from lowdeg import Sphere, SparseRademacher
    >>> PlantedDirection(SparseRademacher("rho"), Sphere("d"), "n").at(rho=0.01, n=1e6, d="sqrt(n)")
    PlantedDirection(SparseRademacher(0.01), Sphere(1000), 1e6)
    """

    signal = "n"
    _protocol_name = "lowdeg.simulate.protocols.planted_direction:PlantedDirectionProtocol"
    _domains = {"n": POSITIVE_INTEGER}
    mu: Law
    prior: Prior
    n: Count

    def __init__(self, mu: Law, prior: Prior, n: Number) -> None:
        self._freeze_arguments(mu=require_law(mu, "mu"), prior=require_prior(prior, "prior"), n=n)

    def series(self) -> Overlap:
        return Overlap(Power(self.mu, self.n), self.prior)

    @cached_property
    def _sampler(self) -> RowSampler:
        self._require_bound()
        return RowSampler(self.mu, self.prior, parse_integer(self.n, "n"), self.prior._find_sample_dimension())

    def sample(self, rng: np.random.Generator, null: bool = False) -> Draw:
        rng, sampler = np.random.default_rng(rng), self._sampler
        if null:
            return Draw(rng.standard_normal((sampler.n, sampler.d)))
        direction, vector = sampler.sample_direction(rng), sampler.sample_entries(sampler.n, rng)
        rows = replace_component(rng.standard_normal((sampler.n, sampler.d)), direction, vector)
        return Draw(rows, direction, vector)
