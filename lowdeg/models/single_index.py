"""The single-index model: a label that depends on one hidden direction of a Gaussian input."""

from functools import cached_property

import numpy as np

from lowdeg._expressions import Count
from lowdeg._parameters import POSITIVE_INTEGER, Number, parse_integer
from lowdeg._support import Floats
from lowdeg.errors import LowdegError
from lowdeg.links.base import Link, require_link
from lowdeg.models.base import Model, sample_direction
from lowdeg.models.trials import Draw
from lowdeg.priors.base import Prior, require_prior
from lowdeg.series.overlap.key_lemma import Overlap, Power


def sample_labels(link: Link, z: Floats, rng: np.random.Generator) -> Floats:
    """Draw a label from `link` for each entry of `z`, and validate the result."""
    # The link receives a copy, as it may modify its argument.
    labels = np.asarray(link.sample(z.copy(), rng))
    if labels.shape != z.shape or labels.dtype.kind not in "biuf" or not np.isfinite(labels).all():
        raise LowdegError(f"sample(z, rng) of {link} must return one finite real number for each z")
    return labels.astype(np.float64)


class SingleIndex(Model):
    """n pairs (x, y), with x from N(0, I) and y drawn by `link` given <u, x>. Under the null, y is independent of x.

    Only x counts towards the degree. The terms are those of a planted direction whose weights are the link's.
    A draw is an n-by-(d + 1) array, whose last column is y.

    >>> import lowdeg as ld
    >>> ld.formula(SingleIndex(ld.AbsLink(), ld.Sphere("d"), "n"), 2)
    1 + n/d
    """

    signal = "n"
    _protocol_name = "lowdeg.simulate.protocols.single_index:SingleIndexProtocol"
    _domains = {"n": POSITIVE_INTEGER}
    link: Link
    prior: Prior
    n: Count

    def __init__(self, link: Link, prior: Prior, n: Number) -> None:
        self._freeze_arguments(link=require_link(link), prior=require_prior(prior, "prior"), n=n)

    def series(self) -> Overlap:
        return Overlap(Power(self.link, self.n), self.prior)

    @cached_property
    def _input_shape(self) -> tuple[int, int]:
        self._require_bound()
        return parse_integer(self.n, "n"), self.prior._find_sample_dimension()

    def sample(self, rng: np.random.Generator, null: bool = False) -> Draw:
        rng, (n, d) = np.random.default_rng(rng), self._input_shape
        # Under the null, the last column serves as z before the labels overwrite it.
        data = rng.standard_normal((n, d + 1))
        direction = None if null else sample_direction(self.prior, d, rng)
        z = data[:, -1] if direction is None else data[:, :-1] @ direction
        data[:, -1] = sample_labels(self.link, z, rng)
        return Draw(data, direction, None if null else z)
