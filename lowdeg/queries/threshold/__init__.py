"""Parameter values at which the excess crosses a level."""
