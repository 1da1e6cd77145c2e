"""The expression parser and its inverse."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lowdeg as ld
from lowdeg._expressions.parser import parse_expression
from lowdeg._expressions.printing import format_expression


@pytest.mark.parametrize(
    "template",
    ["open({!r}, 'w')", "__import__('pathlib').Path({!r}).touch()", "[open({!r}, 'w') for _ in 'a']"],
)
def test_text_is_not_executed(template, tmp_path, run_cli):
    text = template.format(str(tmp_path / "made"))
    with pytest.raises(ld.LowdegError):
        ld.Sphere(text)
    for law in (text, f"SparseRademacher({text})", f"Rademacher().smoothed({text})"):
        assert run_cli("table -n 1 -d 1 -D 1 --mu", law)[0] == 2
    assert not list(tmp_path.iterdir())


TOKENS = [
    "0",
    "1",
    "2",
    "0.5",
    "9e99",
    "x",
    "pi",
    "(",
    ")",
    "+",
    "-",
    "*",
    "/",
    "**",
    ",",
    "log(",
    "sqrt(",
    "exp(",
    ".",
]


@settings(max_examples=600)
@given(st.one_of(st.lists(st.sampled_from(TOKENS), max_size=9).map("".join), st.text(max_size=8)))
@pytest.mark.slow
def test_parse_and_format_round_trip(text):
    try:
        value = parse_expression(text)
    except ld.LowdegError:
        return
    assert parse_expression(format_expression(value)) == value
