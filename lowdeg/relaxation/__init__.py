"""The sum-of-squares relaxation of a polynomial's maximum over the unit sphere."""

from lowdeg.relaxation.maximum import Relaxation, sum_of_squares

__all__ = ["Relaxation", "sum_of_squares"]
