"""Each model family's tests, recovery methods and fast samplers."""
