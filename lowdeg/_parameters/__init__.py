"""Frozen descriptions, parameter domains, binding and table axes."""
