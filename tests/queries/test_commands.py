import csv
import io
from fractions import Fraction

import numpy as np
import pytest


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("threshold d --mu 'Rademacher()' -n 1e6 -D 4", "d = 706: the excess is above 1"),
        ("threshold d --mu 'Rademacher()' -n 1e6 -D 4 --within 1,9", "no crossing"),
        ("threshold rho --mu 'SparseRademacher(rho)' -n 1e8 -d 1000 -D 4", "2 crossings"),
        ("threshold m --mu 'Gaussian(m, 1)' -n 1e4 -d 10 -D 4 --within -1,0", "m = -0.0"),
        ("thresholds n --mu 'Rademacher()' -d 10,100 -D 4 --format latex", "$20400$ & $20401$"),
        ("exponent --mu 'SparseRademacher(n**(-1/4))' -d 'n**(1/2)' -D 12", "3/2\n"),
        ("leading-term --mu 'Rademacher()' -d 'n**0.6' -D 12", "n/(2*d*(d + 2))"),
        ("boundary beta --mu 'SparseRademacher(n**-alpha)' -d 'n**beta' -D 12", "beta = alpha + 1/2"),
        ("enclose --mu 'Rademacher()' -n 1e40 -d 1e30 -D 1e8", "<= excess <= 5.00000000000001e-21"),
        ("table --mu 'Rademacher()' -n 1e40 -d 1e30 -D 1e8 --bounds", "5.00000000000001e-21"),
        ("spectral-limit --mu 'Rademacher()' -n 1e6 -d 1e5 --side d --entry-degree 4", "at q = 115"),
        ("explain --mu 'Rademacher()' -n 120 -d 80 -D 4", "lattice"),
    ],
)
def test_query_command_output(run_cli, command, expected):
    status, output, errors = run_cli(command)
    assert (status, errors) == (0, "")
    assert expected in output


def test_csv_output(run_cli):
    (row,) = csv.DictReader(io.StringIO(run_cli("threshold d --mu 'Rademacher()' -n 1e6 -D 4 --format csv")[1]))
    assert (row["lower"], row["upper"], row["status"]) == ("706", "707", "monotone")
    (row,) = csv.DictReader(io.StringIO(run_cli("enclose --mu 'Rademacher()' -n 24 -d 2 -D 4 --format csv")[1]))
    assert Fraction(row["lower"]) <= Fraction(3, 2) <= Fraction(row["upper"])
    assert float(row["log10_lower"]) < np.log10(1.5) < float(row["log10_upper"])


@pytest.mark.parametrize(
    "command",
    [
        "threshold d --mu 'Rademacher()' -n 1e6 -D 4 --within 1:9",
        "threshold --mu 'Rademacher()' -n 1e6 -D 4",
        "boundary beta --mu 'Rademacher()' -d n -D 4",
        "spectral-limit --mu 'Rademacher()' -n 9 -d 9 -D 4 --side 9 --entry-degree 2",
        "explain --mu 'Rademacher()' -n 9 -d 9 -D 1e8",
    ],
)
def test_invalid_input_prints_one_error_line(run_cli, command):
    status, output, errors = run_cli(command)
    assert (status, output, len(errors.splitlines())) == (2, "", 1)
