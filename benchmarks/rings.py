"""Each ring's own series power against the generic recurrence, which is the reason to keep it."""

import random

from benchmarks.harness import compare_timings, print_heading
from lowdeg import SparseRademacher
from lowdeg._numeric.balls import use_precision
from lowdeg._rings.ball import BALL_RING
from lowdeg._rings.base import Ring

_BITS = 128


def run(rng: random.Random) -> None:
    print_heading()
    for D in (16, 100, 1000):
        laws = (SparseRademacher(f"1/{rng.randrange(5, 500)}") for _ in range(6))
        cases = [(law._enclose_coefficients(D, _BITS), rng.randrange(10**4, 10**9)) for law in laws]
        with use_precision(_BITS):
            compare_timings(
                f"`BallRing.raise_series`, D = {D}",
                1,
                cases,
                BALL_RING.raise_series,
                lambda weights, n: list(Ring.raise_series(BALL_RING, weights, n)),
                lambda specialized, generic: specialized[-1].overlaps(generic[-1]),
            )
