"""The public queries. Each takes a model and evaluates its series."""
