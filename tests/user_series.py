"""A user-defined series with a closed-form sum."""

from dataclasses import dataclass

import lowdeg as ld


@dataclass(frozen=True)
class GeometricSeries(ld.Series):
    ratio: object

    def compute_terms(self, max_degree, ring):
        return [ring.convert(self.ratio) ** k for k in range(max_degree + 1)]
