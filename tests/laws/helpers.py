"""Helpers for the tests of laws."""

import math
from decimal import Decimal

import oracles

import lowdeg as ld

REAL_LINE = (-math.inf, math.inf)


def compute_advantage(law, D, n=10**6, d=1000, digits=15):
    return ld.advantage(ld.PlantedDirection(law, ld.Sphere(d), n), D, digits=digits)


def assert_uncertified_digits_match(result, excess):
    assert not result.certified and result.excess_bounds is None and "not certified" in str(result)
    assert Decimal(str(result.excess)) == oracles.to_digits(excess, result.digits)
