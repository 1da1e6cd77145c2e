""""""

import math
import re
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import oracles
import pandas as pd
import pytest
import sympy

import lowdeg as ld

SPARSE = ld.PlantedDirection(ld.SparseRademacher("rho"), ld.Sphere("d"), "n")
VALID_PARAMETERS = {"rho": 0.1, "n": 100, "d": 10}


@pytest.mark.parametrize(
    "tenth",
    [
        *(
            0.1,
            "0.1",
            " 1/10 ",
            "1e-1",
            "10^-1",
            "10**\N{MINUS SIGN}1",
            "sqrt(0.01)",
            "1000**(-1/3)",
            "min(3, 0.1)",
        ),
        *(Decimal("0.1"), Fraction(1, 10), np.float64(0.1), np.float32(0.1), mpmath.mpf(0.1)),
        *(sympy.Rational(1, 10), sympy.Float(0.1), sympy.Float("0.1", 40)),
    ],
    ids=repr,
)
def test_decimal_inputs_parse_exactly(tenth):
    assert ld.SparseRademacher(tenth).rho == Fraction(1, 10)


@pytest.mark.parametrize(
    ("raw_value", "expected"),
    [
        (1e30, 10**30),
        ("1e1000", 10**1000),
        (np.int64(7), 7),
        ("1e6 / 3", 333333),
        ("sqrt(10)", 3),
        ("1e90**0.5 * sqrt(2)", (math.isqrt(8 * 10**90) + 1) // 2),
        ("floor(log10(1000))", 3),
        ("ceil(sqrt(2) * sqrt(8))", 4),
        ("sqrt(2) * sqrt(8) - 1.5", 2),
        ("1000 * (1 + 1e-30)**1e30", 2718),
        (sympy.sqrt(99), 10),
    ],
    ids=range(11),
)
def test_count_parsing_and_rounding(raw_value, expected):
    assert ld.Sphere(raw_value).d == expected


def test_large_irrational_count_rounding():
    assert math.log10(ld.Sphere("1e30**600.123456789").d) == pytest.approx(30 * 600.123456789, rel=1e-15)


def test_partial_binding():
    partially_bound = SPARSE.at(d="n**beta", rho=sympy.Symbol("n") ** sympy.Rational(-1, 2))
    assert set(partially_bound.free_parameters) == {"n", "beta"}
    assert partially_bound.at({"beta": 0.25}, n=10**4) == ld.PlantedDirection(
        ld.SparseRademacher(0.01), ld.Sphere(10), 10**4
    )


def test_sympy_reserved_names_as_parameters():
    law = ld.Gaussian("E + N + S", "gamma * beta")
    assert law.at(E=1, N=2, S=3, gamma=4, beta=5) == ld.Gaussian(6, 20)
    assert law.moment(1) == sum(sympy.symbols("E N S"))


def test_params_resolves_option_name_collision():
    family = ld.PlantedDirection(ld.Rademacher(), ld.Sphere("digits"), 240)
    with pytest.raises(ld.LowdegError, match=r"params=\{'digits'"):
        ld.advantage(family, 4, digits=10)
    assert str(ld.advantage(family, 4, digits=3, params={"digits": 10}).excess) == "1.00"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ld.SparseRademacher(0), "rho must be above 0 and at most 1, not 0"),
        (lambda: ld.BernoulliGaussian("sqrt(2)"), "rho must be above 0 and at most 1, not sqrt(2)"),
        (lambda: ld.SparseRademacher(math.nan), "rho = nan: NaN"),
        (lambda: ld.SparseRademacher("nan"), "nan is not a finite number"),
        (lambda: ld.SparseRademacher(sympy.nan), "not a finite real number"),
        (lambda: ld.SparseRademacher(1j), "not a complex"),
        (lambda: ld.SparseRademacher(True), "not a bool"),
        (lambda: ld.Sphere(math.inf), "as text, such as '1e1000'"),
        (lambda: ld.Sphere(10.5), "d must be a whole number, not 10.5"),
        (lambda: ld.Sphere(0), "d must be at least 1"),
        (lambda: ld.Sphere("9**9**9"), "too large"),
        (lambda: ld.Sphere("1e999999999999999999999"), "too large"),
        (lambda: ld.Sphere("exp(exp(exp(9)))"), "too large"),
        (lambda: ld.Sphere("1/(sqrt(2)*sqrt(8) - 4)"), "divides by zero"),
        (lambda: ld.Sphere("log(0)"), "log(0) is not a real number"),
        (lambda: ld.Sphere("sqrt(-1)"), "is not a real number"),
        (lambda: ld.Sphere("sqr(4)"), "did you mean sqrt?"),
        (lambda: ld.Sphere("n²"), "write a power with **"),
        (lambda: ld.Sphere("1" + "+1" * 500), "nested more than 100"),
        (lambda: ld.Sphere("(" * 500 + "1" + ")" * 500), "cannot read"),
        (lambda: ld.Sphere("1" * 20000), "the limit is 10000"),
        (lambda: ld.Gaussian(0, -1), "variance must be at least 0, not -1"),
        (lambda: ld.Discrete([0, 1], [0.5, 0.4]), "weights must sum to 1, not 0.9"),
        (lambda: ld.Discrete([0, 1], [1.5, -0.5]), "weights[1] must be at least 0"),
        (lambda: ld.Discrete([0, 1], [1]), "2 atoms but 1 weights"),
        (lambda: ld.Discrete([], []), "atoms is empty"),
        (lambda: ld.Discrete("01", [0.5, 0.5]), "atoms must be a list"),
        (lambda: ld.GaussianMixture([0], [-2], [1]), "variances[0] must be at least 0"),
        (lambda: ld.Discrete([3], [1]).standardized(), "has variance 0"),
        (lambda: ld.Rademacher().smoothed(2), "noise must be at least 0 and at most 1"),
        (lambda: ld.PlantedDirection(ld.Sphere(3), ld.Rademacher(), 5), "mu must be a law"),
        (lambda: ld.advantage(ld.Rademacher(), 4), "expected a model"),
        (lambda: ld.advantage(SPARSE, 4, n=100, d=10), "no value for rho"),
        (lambda: ld.advantage(SPARSE, 4, rh=0.1, n=100, d=10), "unknown parameter rh (did you mean rho?)"),
        (lambda: ld.advantage(SPARSE, 4, **VALID_PARAMETERS, s=3), "unknown parameter s"),
        (lambda: ld.advantage(SPARSE, 4, rho=0.1, n="d", d="n"), "circular parameter definition"),
        (lambda: ld.advantage(SPARSE, 4, rho=0.1, n=100, d=10.5), "d must be a whole number"),
        (lambda: ld.advantage(SPARSE, 4, rho=0.1, n=9, d="n**n**n"), "too large"),
        (lambda: ld.advantage(SPARSE, -1, **VALID_PARAMETERS), "D must be at least 0"),
        (lambda: ld.advantage(SPARSE, 10**7, **VALID_PARAMETERS), "D must be at most 1000000"),
        (lambda: ld.advantage(SPARSE, 4, digits=1001, **VALID_PARAMETERS), "digits must be at most 1000"),
        (lambda: ld.advantage(SPARSE, 4, params={"n": 3}, **VALID_PARAMETERS), "given both"),
        (lambda: ld.table(SPARSE, **VALID_PARAMETERS), "no value for D"),
        (lambda: ld.table(SPARSE, D=[], **VALID_PARAMETERS), "D has no values"),
        (lambda: ld.table(SPARSE, D=4, rho=[0.1, 0], n=5, d=3), "rho must be above 0"),
        (lambda: ld.table(SPARSE, D=4, rho=0.1, n=[5, 0], d=3), "n must be at least 1"),
        (lambda: ld.table(SPARSE, D=4, rho=0.1, n=5, d=[3, 0.2]), "d must be at least 1"),
        (lambda: ld.table(SPARSE, D=4, rho=0.1, n=range(10**4), d=range(10**4)), "the limit is"),
        (
            lambda: ld.table(SPARSE.at(rho="excess"), D=4, excess=0.1, n=5, d=3),
            "like a result column; rename",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_input_error_messages(call, message):
    with pytest.raises(ld.LowdegError, match=re.escape(message)):
        call()


@dataclass(frozen=True)
class CenteredUniform(ld.Law):
    width: Fraction

    def moment(self, k):
        return 0 if k % 2 else self.width**k / (k + 1)


@pytest.mark.slow
def test_user_law_with_free_parameter():
    family = ld.PlantedDirection(CenteredUniform("w"), ld.Sphere(30), 50)
    excess = oracles.compute_exact_excess(lambda k: 0 if k % 2 else Fraction(3 ** (k // 2), k + 1), 30, 50, 250)
    oracles.assert_proved(ld.advantage(family, 250, w="sqrt(3)"), excess)
    assert ld.table(family, D=250, w=[1, "sqrt(3)"]).log10_excess[1] == pytest.approx(math.log10(excess), abs=1e-11)


def test_rounded_float_moment_is_rejected():
    class Rounded(ld.Law):
        def moment(self, k):
            return 0 if k % 2 else 1 / (k + 1)

    with pytest.raises(ld.LowdegError, match=r"moment\(2\) of Rounded is the rounded float"):
        ld.advantage(ld.PlantedDirection(Rounded(), ld.Sphere(3), 5), 4)


def test_data_frame_axis_is_rejected():
    frame = pd.DataFrame([[5, 6]], columns=[10, 20])
    with pytest.raises(ld.LowdegError, match="DataFrame"):
        ld.table(ld.PlantedDirection(ld.Rademacher(), ld.Sphere("d"), 10), D=4, d=frame)
