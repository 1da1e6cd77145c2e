"""Axis scales for numbers of any magnitude. Values outside the range of doubles are positioned by their logarithms."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from lowdeg._support import Floats
from lowdeg.errors import LowdegError
from lowdeg.plot import labels
from lowdeg.plot.canvas import GRAY

# Beyond this many powers of ten, a plain logarithmic axis would hide everything near 1.
_WIDE_SPAN = 60
LINEAR_WIDTH = 3
_LARGEST_PLAIN_EXPONENT = 100


type SpecialRows = tuple[float, float]


def compute_log10(value: Any) -> float:
    """Return log10 of a nonnegative int, float or mpf of any magnitude."""
    if value == 0:
        return -math.inf
    if hasattr(value, "_mpf_"):
        _, mantissa, exponent, _ = value._mpf_
        return math.log10(int(mantissa)) + int(exponent) * math.log10(2) if mantissa else float(value)
    return math.log10(value)


def is_wide_range(low: float, high: float) -> bool:
    return high - low > _WIDE_SPAN and max(low, -high) < (high - low) / 10


def compute_exponent_ticks(low: float, high: float) -> list[float]:
    """Return integer ticks in [`low`, `high`]: evenly spaced, or powers of ten if the range is wide."""
    if is_wide_range(low, high):
        max_power = math.ceil(math.log10(max(high, -low)))
        magnitudes = [10.0**power for power in range(1, max_power + 1, math.ceil(max_power / 5))]
        ticks = sorted([0, *magnitudes, *(-size for size in magnitudes)])
        # A half-axis that ends before its first tick gets a tick at its endpoint.
        ticks += [endpoint for endpoint in (low, high) if LINEAR_WIDTH <= abs(endpoint) < magnitudes[0]]
    else:
        ticks = list(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]).tick_values(low, high))
    return [tick for tick in ticks if low <= tick <= high]


def compute_exponent_range(exponents: Floats) -> tuple[float, float]:
    """Return integer limits that enclose the finite `exponents`."""
    finite = exponents[np.isfinite(exponents)]
    low, high = (math.floor(finite.min()), math.ceil(finite.max())) if finite.size else (0, 0)
    return (low, high) if low < high else (low - 1, high + 1)


def configure_exponent_axis(ax: Axes, exponents: Floats) -> SpecialRows:
    """Set the vertical axis for these logarithms, and return the heights of the rows for zero and infinity."""
    low, high = compute_exponent_range(exponents)
    if is_wide_range(low, high):
        ax.set_yscale("asinh", linear_width=LINEAR_WIDTH)
    scale = ax.yaxis.get_transform()
    start, end = scale.transform(np.array([low, high], dtype=float))
    offsets = np.array([-0.19, -0.13, -0.065, -0.03])
    zero_band_bottom, zero_row, zero_band_top, lower_limit = scale.inverted().transform(start + offsets * (end - start))
    infinite_band_top, infinite_row, infinite_band_bottom, upper_limit = scale.inverted().transform(
        end - offsets * (end - start)
    )
    ticks = {tick: labels.format_power_of_ten(tick) for tick in compute_exponent_ticks(low, high)}
    if has_zeros := np.isneginf(exponents).any():
        ticks[zero_row] = "$0$"
        ax.axhspan(zero_band_bottom, zero_band_top, color=GRAY, alpha=0.15, linewidth=0)
    if has_infinities := np.isposinf(exponents).any():
        ticks[infinite_row] = r"$\infty$"
        ax.axhspan(infinite_band_bottom, infinite_band_top, color=GRAY, alpha=0.15, linewidth=0)
    ax.set_yticks(list(ticks), list(ticks.values()))
    ax.set_yticks([], minor=True)
    ax.set_ylim(zero_band_bottom if has_zeros else lower_limit, infinite_band_top if has_infinities else upper_limit)
    return float(zero_row), float(infinite_row)


def set_logarithmic_ticks(axis: Axis) -> None:
    """Add intermediate ticks to a short logarithmic `axis`, where powers of ten would give at most two labels."""
    low, high = axis.get_view_interval()
    if high < 100 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 1e4 and low > 1e-3 else (1, 3)))
        axis.set_major_formatter(lambda value, _: f"${labels.format_number(float(f'{value:.3g}'))[0]}$")
    axis.set_minor_formatter(NullFormatter())


class Scale:
    """The mapping of a parameter's values to an axis: linear, or logarithmic if that spaces them more evenly."""

    def __init__(self, parameter: str, values: Iterable[Any]) -> None:
        distinct = set(values)
        if not all(map(labels.is_finite_number, distinct)):
            raise LowdegError(f"{parameter} cannot be an axis, as not all of its values are finite numbers")
        self.parameter, ordered = parameter, sorted(distinct)
        log_magnitudes = np.array([compute_log10(abs(x)) for x in ordered if x != 0] or [0])
        self.is_beyond_doubles = bool(np.abs(log_magnitudes).max() > _LARGEST_PLAIN_EXPONENT)
        if self.is_beyond_doubles and ordered[0] <= 0:
            raise LowdegError(f"{parameter} needs a logarithmic axis, so its values must be above 0")
        self.is_logarithmic = self.is_beyond_doubles or (ordered[0] > 0 and self._prefers_logarithmic(log_magnitudes))
        self.is_integer = all(type(x) is int for x in ordered)

    @staticmethod
    def _prefers_logarithmic(log_magnitudes: Floats) -> bool:
        """Whether the widest gap is a smaller fraction of a logarithmic axis than of a linear one."""
        if log_magnitudes[-1] - log_magnitudes[0] < 1:
            return False
        logarithmic_gap, linear_gap = (np.diff(x).max() / np.ptp(x) for x in (log_magnitudes, 10.0**log_magnitudes))
        return bool(logarithmic_gap <= linear_gap)

    def compute_positions(self, values: Iterable[Any]) -> Floats:
        return np.array([compute_log10(x) if self.is_beyond_doubles else float(x) for x in values])

    def configure_axis(self, ax: Axes, axis_name: str = "x") -> None:
        axis = ax.xaxis if axis_name == "x" else ax.yaxis
        axis.set_label_text(labels.format_name(self.parameter))
        if self.is_beyond_doubles:
            axis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
            axis.set_major_formatter(lambda exponent, _: labels.format_power_of_ten(exponent))
        elif self.is_logarithmic:
            ax.set(**{f"{axis_name}scale": "log"})
            set_logarithmic_ticks(axis)
        else:
            axis.set_major_locator(MaxNLocator(6, integer=self.is_integer, steps=[1, 2, 4, 5, 10]))
