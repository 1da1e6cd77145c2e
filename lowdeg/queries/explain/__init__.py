"""The report that `explain` returns."""
