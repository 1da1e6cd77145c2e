import math

import mpmath
import numpy as np
import pytest

import lowdeg as ld
from lowdeg.plot.canvas import create_axes


def compute_tensor_chi_squared(tau, d):
    """Compute E exp(tau^2 t^3) - 1 for the overlap t on the sphere, by quadrature."""
    points = mpmath.linspace(-1, 1, 41)
    integral = mpmath.quad(lambda t: mpmath.exp(tau**2 * t**3) * (1 - t * t) ** ((d - 3) / 2), points)
    return integral / mpmath.beta(0.5, (d - 1) / 2) - 1


@pytest.mark.slow
def test_chi_squared_line_matches_quadrature():
    family, axes = ld.TensorPCA("tau", ld.Sphere("d")), {"d": [924, 1743], "tau": [1, 10, 100, 1000]}
    ax = ld.plot.phase_diagram(family, "d", "tau", D=[16, math.inf], ax=create_axes("double", False), **axes)
    (line,) = ax.lines
    assert line.get_ydata() == pytest.approx([30.0, 41.3], abs=0.06)
    for d, tau in line.get_xydata():
        assert compute_tensor_chi_squared(0.999 * tau, d) < 1 < compute_tensor_chi_squared(1.001 * tau, d)


@pytest.mark.slow
def test_coarse_grid_contour_matches_closed_form():
    # At D = 2 the excess is beta^2 n / 20.
    family, axes = ld.SpikedWishart("b", ld.Sphere(10), "n"), {"b": [0.01, 0.1, 1], "n": [10, 1e4, 1e7]}
    ax = ld.plot.phase_diagram(family, "b", "n", D=2, ax=create_axes("double", False), **axes)
    beta, n = ax.collections[-1].get_paths()[0].vertices.T
    assert beta**2 * n == pytest.approx([20] * 4, rel=0.03)
    redrawn = ld.plot.phase_diagram(ld.plot.data(ax), "b", "n", ax=create_axes("double", False))
    assert "interpolated" in redrawn.get_legend().get_texts()[1].get_text()


@pytest.mark.slow
def test_boundary_curve_and_line_style_on_log_axis():
    axes = {"alpha": np.geomspace(0.02, 2, 6), "beta": [0.5, 2, 4]}
    ax = ld.plot.phase_diagram(D=12, methods=[], ax=create_axes("double", False), **axes)
    assert [(line.get_xdata()[0] >= 1, line.get_linestyle() != "-") for line in ax.lines] == [
        (False, False),
        (False, False),
        (True, True),
    ]
    for alpha, beta in (line.get_xydata().T for line in ax.lines):
        assert len(alpha) > 20 and beta == pytest.approx(np.maximum(alpha + 1 / 2, 5 * alpha / 3 + 1 / 6))
