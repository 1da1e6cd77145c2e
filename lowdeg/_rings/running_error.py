"""Arrays of signed floats with a running bound on their rounding error, for formulas that cancel.

Each value carries its `magnitude`, the result of the same computation on absolute values. After `step_count`
consecutive roundings, the error is at most step_count * roundoff * magnitude to first order; `compute_radius` doubles
this to cover higher orders. Overflow and underflow void the bound, so use `np.errstate(all="raise")`.
"""

from typing import Any

import numpy as np
from flint import arb
from numpy.typing import NDArray

from lowdeg._expressions import Count, Parameter
from lowdeg._parameters import Grid
from lowdeg._rings.base import Ring
from lowdeg._rings.extended_range import ExtendedRangeArray

type _LongDoubles = NDArray[np.longdouble]
_ROUNDOFF = np.finfo(np.longdouble).eps / 2
# The first-order error bound holds only for a divisor whose relative error is below this.
_MAX_DIVISOR_ERROR = 2.0**-20


def _convert_to_extended_range(values: _LongDoubles) -> ExtendedRangeArray:
    mantissa, exponent = np.frexp(values)
    return ExtendedRangeArray.normalize(mantissa.astype(np.float64), exponent)


class RunningErrorArray:
    __slots__ = ("magnitude", "step_count", "value")

    def __init__(self, value: _LongDoubles, magnitude: _LongDoubles, step_count: int) -> None:
        self.value, self.magnitude, self.step_count = value, magnitude, step_count

    @classmethod
    def from_balls(cls, balls: NDArray[Any]) -> RunningErrorArray:
        """Convert balls within the range of doubles. The working precision must exceed that of two doubles."""
        high = balls.astype(np.float64)
        residual = balls - high.astype(object)
        low = residual.astype(np.float64)
        conversion_error = np.frompyfunc(arb.abs_upper, 1, 1)(residual - low.astype(object)).astype(np.float64)
        is_zero = np.frompyfunc(arb.is_zero, 1, 1)(balls).astype(bool)
        if not np.all(is_zero | ((np.abs(high) + conversion_error > 1e-250) & np.isfinite(high + conversion_error))):
            raise FloatingPointError("a parameter is beyond the range of doubles")
        value = high.astype(np.longdouble) + low
        return cls(value, np.abs(value) + conversion_error / _ROUNDOFF, 2)

    def compute_radius(self) -> _LongDoubles:
        return np.asarray(self.magnitude * (2 * self.step_count * _ROUNDOFF))

    def compute_bounds(self) -> tuple[ExtendedRangeArray, ExtendedRangeArray]:
        """Return lower and upper bounds, assuming that the true value is nonnegative."""
        radius = self.compute_radius()
        return _convert_to_extended_range(np.maximum(self.value - radius, 0)), _convert_to_extended_range(
            np.abs(self.value) + radius
        )

    def __add__(self, other: RunningErrorArray | int) -> RunningErrorArray:
        other = _convert_operand(other)
        return RunningErrorArray(
            self.value + other.value, self.magnitude + other.magnitude, max(self.step_count, other.step_count) + 1
        )

    def __sub__(self, other: RunningErrorArray | int) -> RunningErrorArray:
        other = _convert_operand(other)
        return self + RunningErrorArray(-other.value, other.magnitude, other.step_count)

    def __mul__(self, other: RunningErrorArray | int) -> RunningErrorArray:
        other = _convert_operand(other)
        # A square would otherwise count its cancellation twice.
        magnitude = self.magnitude * (np.abs(self.value) + self.compute_radius() if other is self else other.magnitude)
        return RunningErrorArray(self.value * other.value, magnitude, self.step_count + other.step_count + 1)

    def __truediv__(self, other: RunningErrorArray | int) -> RunningErrorArray:
        other = _convert_operand(other)
        divisor = np.abs(other.value)
        if not np.all(other.compute_radius() < _MAX_DIVISOR_ERROR * divisor):
            raise FloatingPointError(f"a divisor's relative error exceeds {_MAX_DIVISOR_ERROR}")
        return RunningErrorArray(
            self.value / other.value,
            self.magnitude * (other.magnitude / divisor / divisor),
            self.step_count + other.step_count + 1,
        )

    __radd__, __rmul__ = __add__, __mul__


def _convert_operand(value: RunningErrorArray | int) -> RunningErrorArray:
    if isinstance(value, RunningErrorArray):
        return value
    number = np.asarray(value, dtype=np.longdouble)
    return RunningErrorArray(number, np.abs(number), int(abs(value) > 2**53))


class RunningErrorRing(Ring[RunningErrorArray]):
    """An element holds a signed number for each cell of `grid`."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid

    def convert(self, value: Parameter | Count) -> RunningErrorArray:
        return RunningErrorArray.from_balls(self._grid.evaluate_balls(value))
