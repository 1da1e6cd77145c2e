"""Timing of two implementations on the same fresh inputs, with a check that their results agree."""

import statistics
import time
from collections.abc import Callable, Iterable
from typing import Any

import lowdeg as ld
from lowdeg._io.constructor_parser import parse_description
from lowdeg.cli.problem import CONSTRUCTORS


def parse_model(text: str) -> ld.Model:
    return parse_description(text, ld.Model, CONSTRUCTORS)


def time_call(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def compare_timings(
    label: str,
    target: float,
    cases: Iterable[tuple[Any, ...]],
    candidate: Callable[..., Any],
    baseline: Callable[..., Any],
    results_agree: Callable[[Any, Any], bool] | None = None,
) -> None:
    """Print one row of timings. The first case is a warm-up, and `target` is the minimum acceptable speedup."""
    times = []
    for case in cases:
        (candidate_time, candidate_result), (baseline_time, baseline_result) = (
            time_call(candidate, *case),
            time_call(baseline, *case),
        )
        if results_agree is not None and not results_agree(candidate_result, baseline_result):
            raise SystemExit(f"{label}: the results differ for {case}")
        times.append((candidate_time, baseline_time))
    ratios = [baseline_time / candidate_time for candidate_time, baseline_time in times[1:]]
    candidate_time, baseline_time = (statistics.median(column) * 1e3 for column in zip(*times[1:], strict=True))
    print(
        f"| {label} | {candidate_time:.3g} ms | {baseline_time:.4g} ms | {statistics.median(ratios):.3g} "
        f"| {min(ratios):.3g} | {target:g} |",
        flush=True,
    )


def print_heading() -> None:
    print("| work | lowdeg | baseline | median ratio | worst ratio | target |\n| --- | --- | --- | --- | --- | --- |")
