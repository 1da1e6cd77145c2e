"""Values to 35 digits from an independent program."""

import json
from decimal import Decimal
from pathlib import Path

import pytest

import lowdeg as ld
from lowdeg._io.constructor_parser import parse_description
from lowdeg.cli.problem import CONSTRUCTORS

ROWS = json.loads((Path(__file__).parents[1] / "reference_values.json").read_text())


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['model']}-{row['D']}")
def test_reference_value(row):
    model, expected = parse_description(row["model"], ld.Model, CONSTRUCTORS), Decimal(row["excess"])
    assert Decimal(str(ld.advantage(model, row["D"], digits=35).excess)) == expected
    assert ld.table(model, D=row["D"]).log10_excess[0] == pytest.approx(float(expected.log10()), abs=1e-11)
