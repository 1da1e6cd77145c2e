"""Sums of nonnegative terms: the interface in `base`, and one module or package for each kind of sum."""
