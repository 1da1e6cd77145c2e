"""Numerical routines that do not depend on expressions or on statistics."""
