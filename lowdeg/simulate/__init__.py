"""Monte Carlo experiments on the same model objects that the calculator takes."""

from lowdeg.models.trials import Draw
from lowdeg.simulate.detection_power import detection
from lowdeg.simulate.monte_carlo import MeasuredAdvantage, NormalizedMean, advantage, normalized_mean
from lowdeg.simulate.recovery_accuracy import recovery
from lowdeg.simulate.sampling import sample

__all__ = [
    "Draw",
    "MeasuredAdvantage",
    "NormalizedMean",
    "advantage",
    "detection",
    "normalized_mean",
    "recovery",
    "sample",
]
