"""Monte Carlo estimates that check the calculator: Adv^2 itself, and the normalised mean of one statistic.

A standard error is valid only if the trials resolve the variance. The checks of that here are heuristics, not proofs.
"""

import math
from dataclasses import dataclass, field
from decimal import Decimal

import numpy as np

from lowdeg._expressions import to_ball
from lowdeg._numeric import use_precision
from lowdeg._parallel import Scheduler
from lowdeg._parameters import Number, parse_exact_number
from lowdeg._support import Floats, Progress
from lowdeg.errors import LowdegError
from lowdeg.laws.base import reject_overflow
from lowdeg.models.base import Model
from lowdeg.models.planted_direction import PlantedDirection
from lowdeg.models.trials import Cost, Method, Test
from lowdeg.queries.advantage import advantage as compute_advantage
from lowdeg.queries.requests import bind_request, collect_parameter_values
from lowdeg.simulate.fingerprint import describe_experiment
from lowdeg.simulate.options import RUN_OPTIONS, FilePath, Params, RunOptions, resolve_test
from lowdeg.simulate.runner import Task, run_tasks
from lowdeg.simulate.sampling import StatisticSampler
from lowdeg.subspace.statistics import RowStatistic

MAX_DEGREE = 64
_MAX_BATCH_ENTRIES, _MAX_BATCH_SIZE = 1 << 18, 512
_MAX_STANDARD_ERRORS = 4
_MIN_EFFECTIVE_ROWS = 100
_MIN_TAIL_SIZE, _MAX_TAIL_INDEX, _MIN_EFFECTIVE_TRIALS = 100, 0.7, 20
# If a few draws contribute much of the variance, the rare draws that dominate it have probably not been sampled.
_CAUTION_VARIANCE_SHARE, _CAUTION_EFFECTIVE_TRIALS, _CAUTION_KURTOSIS = 0.25, 50, 20


def _require_sampled_moments(model: PlantedDirection, degree: int, trial_count: int) -> None:
    """Raise an error if the mean of a polynomial of `degree` in a row depends on values of mu too rare to be sampled.

    With k the even part of `degree`, one row in E v^(2k) / (E v^k)^2 matters. That is taken relative to a Gaussian's.
    """
    mu, k = model.mu, degree // 2 * 2
    # The error for a law without a sampler takes precedence.
    model._sampler.sample_entries(1, np.random.default_rng(0))
    required_order = 2 * (k if mu._is_symmetric else degree)
    if mu._max_degree is not None and mu._max_degree < required_order:
        raise LowdegError(
            f"a standard error at degree {degree} needs moment {required_order}, which {mu} does not have"
        )
    with use_precision(128 + 8 * degree):
        moment, double_moment = (to_ball(parse_exact_number(mu.moment(order), "a moment")) for order in (k, 2 * k))
        gaussian_ratio = math.prod(range(k + 1, 2 * k, 2)) / math.prod(range(1, k, 2))
        required_trials = (
            _MIN_EFFECTIVE_ROWS * (double_moment / (moment * moment * gaussian_ratio) - 1) / model._sampler.n
        )
    if required_trials > trial_count:
        raise LowdegError(
            f"at degree {degree} the mean is dominated by rare values of {mu}: a standard error needs about "
            f"{required_trials.str(2, radius=False)} trials, not {trial_count}; raise trials or lower the degree"
        )


def _has_heavy_tail(deviations: Floats) -> bool:
    """Return whether the Pareto tail index of |`deviations`| is above 0.7, or False if there are too few to tell."""
    if (tail_size := int(3 * math.sqrt(len(deviations)))) < _MIN_TAIL_SIZE:
        return False
    magnitudes = np.sort(np.abs(deviations))
    exceedances = magnitudes[-tail_size:] - magnitudes[-tail_size - 1]
    # A generalised Pareto law of index k has Gini coefficient 1 / (2 - k).
    return bool(np.linspace(-1, 1, tail_size) @ exceedances * (2 - _MAX_TAIL_INDEX) > exceedances.sum())


def _estimate_standard_error(draws: Floats) -> tuple[float, float, float]:
    """Return the standard error of the mean, the largest share of one draw in the variance, and the kurtosis."""
    deviations = draws - draws.mean()
    if not (max_deviation := float(np.abs(deviations).max())):
        return 0.0, 0.0, 0.0
    deviations /= max_deviation
    sum_of_squares = float(np.sum(deviations**2))
    effective_trials = sum_of_squares**2 / float(np.sum(deviations**4))
    if effective_trials < _MIN_EFFECTIVE_TRIALS and _has_heavy_tail(deviations):
        raise LowdegError(
            f"the draws are too heavy-tailed for a standard error: about {effective_trials:.0f} of {len(draws)} "
            "trials dominate the variance; raise trials, or lower the degree or the model's size"
        )
    standard_error = max_deviation * math.sqrt(sum_of_squares / len(draws) / (len(draws) - 1))
    return standard_error, 1 / sum_of_squares, len(draws) / effective_trials


def _require_finite(draws: Floats, quantity: str) -> None:
    if not np.abs(draws).max() < 1e290:
        raise LowdegError(f"{quantity} overflows a double in some draws, so its mean cannot be estimated")


@dataclass(frozen=True, repr=False)
class _Estimate:
    model: Model
    trials: int
    standard_error: float
    largest_share: float
    """The share of the variance that comes from one draw. Above about 0.25, do not trust `standard_error`."""
    _kurtosis: float = field(default=0.0, kw_only=True)

    @property
    def caution(self) -> str | None:
        """A warning that `standard_error` is unreliable, or None."""
        if self.largest_share > _CAUTION_VARIANCE_SHARE:
            cause = f"one draw makes {self.largest_share:.0%} of the variance"
        elif self._kurtosis > max(_CAUTION_KURTOSIS, self.trials / _CAUTION_EFFECTIVE_TRIALS):
            cause = f"about {self.trials / self._kurtosis:.0f} of {self.trials} draws dominate the variance"
        else:
            return None
        return f"{cause}, so the standard error may be far too small"

    def _format_report(self, title: str, numbers: dict[str, float]) -> str:
        """Format each of `numbers` to the second significant digit of the standard error."""
        lines, error = [title], Decimal(f"{self.standard_error:.1e}")
        for name, number in numbers.items():
            digits = min(max(Decimal(number).adjusted() - error.adjusted() + 2, 1), 15)
            lines.append(f"  {name:<20}{Decimal(number):.{digits}g} +- {error:g}")
        lines.append(f"  (measured in {self.trials} trials, with one standard error; not proved)")
        return "\n".join([*lines, f"  caution: {self.caution}"] if self.caution else lines)


@dataclass(frozen=True, repr=False)
class MeasuredAdvantage(_Estimate):
    """An unbiased estimate, so `excess` can be negative. `standard_error` is that of `excess` and of `squared`."""

    D: int
    excess: float

    @property
    def squared(self) -> float:
        return 1 + self.excess

    def __repr__(self) -> str:
        return self._format_report(
            f"{self.model} at D = {self.D}", {"excess (Adv^2 - 1)": self.excess, "Adv^2": self.squared}
        )


@dataclass(frozen=True, repr=False)
class NormalizedMean(_Estimate):
    """The estimate that `normalized_mean` returns. `standard_error` is that of `value`."""

    value: float
    """(E_P f - E_Q f) / sd_Q f, with its sign."""

    def __repr__(self) -> str:
        return self._format_report(str(self.model), {"normalised mean": self.value})


def advantage(
    model: Model,
    D: Number,
    *,
    trials: Number = 20_000,
    seed: Number = 0,
    jobs: int = 1,
    scheduler: Scheduler = None,
    checkpoint: FilePath | None = None,
    progress: Progress | None = None,
    params: Params = None,
    **values: Number,
) -> MeasuredAdvantage:
    """Estimate Adv^2 as the planted mean of the likelihood ratio truncated at degree `D`.

    It uses no overlap moment and no series power. The options are those of `detection`.
    The draws have heavy tails unless n, d and D are small. No estimate is given if `trials` cannot resolve their
    variance, or if the proved value is more than 4 standard errors away; the error message then has both numbers.

    >>> import lowdeg as ld
    >>> model = ld.PlantedDirection(ld.Rademacher(), ld.Sphere(3), 4)
    >>> measured = advantage(model, 4)
    >>> bool(abs(measured.squared - ld.advantage(model, 4).squared) < 4 * measured.standard_error)
    True
    """
    model, degree, _ = bind_request(model, D, collect_parameter_values([model], params, values, RUN_OPTIONS))
    run_options = RunOptions.parse(trials, seed, jobs, scheduler, checkpoint, progress, min_trials=2)
    if isinstance(degree, float) or degree > MAX_DEGREE:
        raise LowdegError(f"D must be at most {MAX_DEGREE} for a Monte Carlo advantage, not {degree}")
    trial_count, entry_count = run_options.trial_count, model.data_size() * (degree + 1)
    batch_size = min(max(_MAX_BATCH_ENTRIES // max(entry_count, 1), 1), _MAX_BATCH_SIZE)
    cost = Cost(entry_count, 40 * batch_size * entry_count, batch_size)
    with reject_overflow(model):
        task = Task(model.excess_estimates(degree), trial_count, (), cost)
    if isinstance(model, PlantedDirection):
        _require_sampled_moments(model, degree, trial_count)
    (draws,) = run_tasks([task], run_options, lambda: describe_experiment("advantage", [model]) | {"D": degree})
    _require_finite(draws, "the likelihood ratio")
    excess, (standard_error, largest_share, kurtosis) = float(draws.mean()), _estimate_standard_error(draws)
    # An event that is too rare to be sampled does not affect the draws, so only the exact value can reveal it.
    exact_excess = float(compute_advantage(model, degree, digits=15).excess)
    if abs(excess - exact_excess) > _MAX_STANDARD_ERRORS * standard_error + 1e-9 * abs(excess):
        raise LowdegError(
            f"{trial_count} trials give an excess of {excess:.3g} +- {standard_error:.2g}, but the series gives "
            f"{exact_excess:.6g}: either the trials miss rare draws that dominate the mean, so raise trials or "
            "lower D, or the model's sampler and series disagree"
        )
    return MeasuredAdvantage(model, trial_count, standard_error, largest_share, degree, excess, _kurtosis=kurtosis)


def normalized_mean(
    model: Model,
    test: str | Test,
    *,
    method: str | Method | None = None,
    trials: Number = 2000,
    seed: Number = 0,
    jobs: int = 1,
    scheduler: Scheduler = None,
    checkpoint: FilePath | None = None,
    progress: Progress | None = None,
    params: Params = None,
    **values: Number,
) -> NormalizedMean:
    """Estimate (E_P f - E_Q f) / sd_Q f for the statistic f that `test` gives. The options are those of `detection`.

    If f is a polynomial of degree D, the true value is at most sqrt(Adv^2 - 1) in magnitude; the optimal f attains it.
    """
    bindings = collect_parameter_values([model], params, values, ("test", "method", *RUN_OPTIONS))
    model, run_options = (
        model.at(bindings),
        RunOptions.parse(trials, seed, jobs, scheduler, checkpoint, progress, min_trials=2),
    )
    model._require_bound()
    sampler, trial_count = StatisticSampler([model], test, method), run_options.trial_count
    if isinstance(model, PlantedDirection):
        # The growth of a user's function is unknown, so it is checked as a quadratic if the law has every moment.
        if isinstance(function := resolve_test(model, test, method), RowStatistic):
            _require_sampled_moments(model, function.get_growth_degree(model._sampler.d), trial_count)
        elif model.mu._max_degree is None:
            _require_sampled_moments(model, 2, trial_count)
    results = run_tasks(
        sampler.build_tasks(trial_count),
        run_options,
        lambda: describe_experiment("normalized mean", [model], test=test, method=method),
    )
    draws = sampler.merge_results(results)[..., 0]
    _require_finite(draws, "the statistic")
    if not (scale := np.ptp(draws[0])):
        raise LowdegError("the statistic took one value in every null draw, so it cannot be normalised")
    null, planted = (draws - draws[0].mean()) / scale
    null, planted = null / null.std(ddof=1), planted / null.std(ddof=1)
    value = float(planted.mean())
    # The delta method. Each trial's pair is one observation, as the two may share their draws.
    standard_error, largest_share, kurtosis = _estimate_standard_error(planted - null - value * null**2 / 2)
    return NormalizedMean(model, trial_count, standard_error, largest_share, value, _kurtosis=kurtosis)
