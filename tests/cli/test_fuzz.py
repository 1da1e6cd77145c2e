"""On arbitrary text or bytes, each reader returns or raises a LowdegError of one short line."""

import io
import zlib
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import lowdeg as ld
from lowdeg._expressions.parser import parse_expression
from lowdeg._io.constructor_parser import parse_description
from lowdeg._io.data_files import read_matrix
from lowdeg._parameters.description import Description
from lowdeg.cli.axes import parse_axis
from lowdeg.cli.problem import CONSTRUCTORS
from lowdeg.relaxation.polynomial import parse_polynomial
from lowdeg.report.sources import read_results
from lowdeg.simulate.checkpoint import Checkpoint

pytestmark = pytest.mark.slow

NUMBERS = st.sampled_from(["0", "1", "-1", "2", "1/3", "0.1", "1e9", "1e-9", "1e300", "pi", "x", "y", "sqrt(2)"])
FUNCTIONS = st.sampled_from(["exp", "log", "sin", "tan", "gamma", "erfc", "floor", "round", "sqrt", "abs"])
EXPRESSIONS = st.recursive(
    NUMBERS,
    lambda children: (
        st.builds("{}({})".format, FUNCTIONS, children)
        | st.builds("({}){}({})".format, children, st.sampled_from(["+", "-", "*", "/", "**"]), children)
    ),
    max_leaves=4,
)
DESCRIPTIONS = st.recursive(
    NUMBERS | st.sampled_from(["None", "''", "Rademacher()", "Sphere(d)", "*x"]),
    lambda children: st.builds(
        str.format,
        st.sampled_from(["[{}]", *(name + "({})" for name in CONSTRUCTORS)]),
        st.lists(children, max_size=3).map(", ".join),
    ),
    max_leaves=5,
)
CORRUPTIONS = st.sampled_from([*"()[],:;'\"\n\r\t\0 #%*.-e09\xa0é²", "", "nan", "inf", "1/0", "9" * 5000])
HEADER = b'{"format": "lowdeg checkpoint", "version": 1, "settings": {"seed": "0"}}'


@st.composite
def corrupt_text(draw, texts):
    text = draw(texts)
    for _ in range(draw(st.integers(0, 3))):
        index = draw(st.integers(0, len(text)))
        text = text[:index] + draw(CORRUPTIONS) + text[index + draw(st.integers(0, 2)) :]
    return text


def assert_returns_or_raises_lowdeg_error(reader, *arguments):
    try:
        reader(*arguments)
    except ld.LowdegError as error:
        assert 0 < len(str(error)) < 700 and "\n" not in str(error)


@pytest.fixture(scope="module")
def write_file(tmp_path_factory):
    directory = tmp_path_factory.mktemp("fuzz")

    def write(name, content):
        (directory / name).write_bytes(content)
        return directory / name

    return write


def build_npy_bytes(descr, shape, data=bytes(64)):
    header = f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}".encode()
    return b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header + data


def build_checkpoint_line(payload):
    return b"\n%08x %s" % (zlib.crc32(payload), payload)


@given(corrupt_text(EXPRESSIONS) | st.text(max_size=20))
@example("floor(3**1e-19999)")
@example("cos(atan(1e19999))")
def test_fuzz_expressions(text):
    assert_returns_or_raises_lowdeg_error(parse_expression, text)


def test_str_of_samples_beyond_double_range():
    assert str(ld.Empirical(["1e999", 1, "-1e999"])) == "Empirical(['-1e999', 1, '1e999'])"


def test_huge_rational_stays_unevaluated():
    ratio = parse_expression("(1 + 1e-9)**5e4 / (1 + 2e-9)**5e4")
    assert not isinstance(ratio, Fraction)
    assert float(ratio) == pytest.approx(np.exp(5e4 * (np.log1p(1e-9) - np.log1p(2e-9))), rel=1e-14)


@given(st.lists(st.sampled_from(["lin", "log", "", "0", "-1", "3", "1/3", "1e300", "n", "pi", "(", "1,2"]), max_size=4))
def test_fuzz_axes(fields):
    assert_returns_or_raises_lowdeg_error(parse_axis, "d", ":".join(fields))


@given(corrupt_text(DESCRIPTIONS))
@example("Sphere(1e19999 - 1).standardized()")
def test_fuzz_descriptions(text):
    assert_returns_or_raises_lowdeg_error(parse_description, text, Description, CONSTRUCTORS)


@given(EXPRESSIONS, EXPRESSIONS)
def test_fuzz_polynomials(factor, exponent):
    def check_size(d, degree):
        if degree > 12:
            raise ld.LowdegError("too large")

    assert_returns_or_raises_lowdeg_error(parse_polynomial, f"x*({factor}) + y**({exponent})", None, check_size)


@given(corrupt_text(st.sampled_from(["atom,weight\n-1,1/2\n1,0.5\n", "x\n1\n2.5\n", "1;0,5\n2;0,5\n", "1 0\n0 1\n"])))
def test_fuzz_text_files(write_file, text):
    for reader in (ld.read_law, ld.read_prior, read_matrix):
        assert_returns_or_raises_lowdeg_error(reader, write_file("data.csv", text.encode()))


@given(
    st.builds(
        build_npy_bytes,
        corrupt_text(st.sampled_from(["'<f8'", "'f2'", "'g'", "'u8'", "'c8'", "'O'", "'i4,i4'"])),
        corrupt_text(st.sampled_from(["(4,)", "(2, 2)", "()", "(0,)", "(1, 2, 2)"])),
        st.binary(min_size=30, max_size=64),
    )
)
@example(build_npy_bytes("{}", "(-1,)"))
@example(build_npy_bytes("'V0'", "(1000000000000,)"))
@example(build_npy_bytes("'f8'", "(1000000000000000,)"))
@example(build_npy_bytes("'f8'", "(4294967296, 4294967296)"))
@example(build_npy_bytes("('f8',)", "(2,)"))
@example(build_npy_bytes("'f8'", "(2L,)"))
@example(build_npy_bytes("'f8'", "-" * 5000 + "1"))
def test_fuzz_array_files(write_file, content):
    for reader in (ld.read_law, ld.read_prior, read_matrix):
        assert_returns_or_raises_lowdeg_error(reader, write_file("data.npy", content))


@pytest.mark.skipif(np.finfo(np.longdouble).maxexp <= 1024, reason="long doubles are doubles here")
def test_long_double_overflow_is_rejected(write_file):
    np.save(content := io.BytesIO(), np.array([np.longdouble("1e400"), 1]))
    with pytest.raises(ld.LowdegError, match="beyond the range of doubles"):
        read_matrix(write_file("data.npy", content.getvalue()))


@given(corrupt_text(st.sampled_from(["n,excess,log10_excess\n10,1.5e+3,-inf\n", '[{"n": 1, "excess": "1e5"}]'])))
@example("n\n--inf\n")
def test_fuzz_saved_tables(write_file, text):
    for name in ("table.csv", "table.json"):
        assert_returns_or_raises_lowdeg_error(read_results, write_file(name, text.encode()))


@given(corrupt_text(st.just(HEADER.decode())), corrupt_text(st.just("[0,0,[1.0,2.0]]")))
@example(HEADER.decode(), "7")
@example(HEADER.decode(), "[0,0,[[1],2]]")
@example(HEADER.decode(), "[0.0,0,[1]]")
def test_fuzz_checkpoints_with_valid_checksum(write_file, header, payload):
    def resume(path):
        for unit, _ in Checkpoint(path, {"seed": 0}).read_batches():
            assert list(map(type, unit)) == [int, int]

    assert_returns_or_raises_lowdeg_error(
        resume, write_file("run.txt", header.encode() + build_checkpoint_line(payload.encode()))
    )


@given(corrupt_text(st.just(build_checkpoint_line(b"[0,0,[1.5,2.5]]").decode())))
def test_corruption_never_alters_saved_batch(write_file, text):
    path = write_file("run.txt", HEADER + b"\n" + text.encode() + build_checkpoint_line(b"[0,2,[3.5]]"))
    batches = {unit: list(values) for unit, values in Checkpoint(path, {"seed": 0}).read_batches()}
    assert batches in ({(0, 2): [3.5]}, {(0, 0): [1.5, 2.5], (0, 2): [3.5]})
