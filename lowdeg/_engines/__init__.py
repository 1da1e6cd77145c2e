"""Evaluation of any `Series`. No module here imports a law, prior or model."""
