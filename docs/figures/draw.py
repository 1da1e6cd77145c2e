"""Draw every figure in the docs: python docs/figures/draw.py [NAME ...] [--into DIRECTORY]"""

import argparse
from pathlib import Path

import numpy as np

import lowdeg as ld
from lowdeg import plot, simulate

SPARSE = ld.PlantedDirection(ld.SparseRademacher("rho"), ld.Sphere("d"), "n")


def draw_phase_diagram():
    measured = simulate.recovery(
        SPARSE,
        method="recover",
        trials=5,
        seed=1,
        n=1000,
        alpha=[0.07, 0.21, 0.35, 0.49, 0.63],
        beta=[0.18, 0.31, 0.44, 0.57, 0.7, 0.8],
        rho="n**-alpha",
        d="n**beta",
        D=4,
    )
    return plot.phase_diagram(SPARSE, n=1e12, D=64, measured=measured, measured_label="recover")


def draw_advantage():
    return plot.advantage(SPARSE, rho=0.01, n=1e6, d=np.geomspace(1e3, 1e8, 41), D=[3, 4, 16, 256, 4096])


def draw_terms():
    return plot.terms(SPARSE, 80, rho=0.01, n=1e6, d=1.5e5)


def draw_weights():
    return plot.weights(ld.SparseRademacher("1/3"), 24)


def draw_power():
    dimensions = [10, 14, 20, 28, 40, 56, 80, 112, 160, 224, 320]
    return plot.power(SPARSE, rho=[1, 0.1], n=4000, d=dimensions, D=8, trials=100, calibration=400, seed=1)


def draw_overlap():
    return plot.overlap(SPARSE, rho=1, n=4000, d=range(10, 111, 10), D=8, trials=30, seed=1)


def draw_spectrum():
    return plot.spectrum(SPARSE, rho=0.05, n=20000, d=300, seed=1)


def draw_certificates():
    return plot.certificates(d=[5, 7, 10, 14, 20, 28, 40, 56], seed=1)


FIGURES = {
    draw.__name__.removeprefix("draw_").replace("_", "-"): draw
    for draw in (
        draw_phase_diagram,
        draw_advantage,
        draw_terms,
        draw_weights,
        draw_power,
        draw_overlap,
        draw_spectrum,
        draw_certificates,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("names", nargs="*", default=list(FIGURES), help=", ".join(FIGURES))
    parser.add_argument("--into", type=Path, default=Path(__file__).parent)
    options = parser.parse_args()
    if unknown := set(options.names) - FIGURES.keys():
        parser.error(f"unknown figure {min(unknown)}; choose from {', '.join(FIGURES)}")
    for name in options.names:
        plot.save(FIGURES[name](), options.into / f"{name}.png")
        print(f"{name}.png", flush=True)
