"""The precision-increasing loop that every certified evaluation uses."""

from collections.abc import Callable


def evaluate_with_adaptive_precision[Result](
    attempt: Callable[[int], Result | None], initial_bits: int, max_bits: int, growth: int = 2
) -> Result | None:
    """Return the first result of `attempt(bits)` that is not None, or None if the attempt at `max_bits` fails too.

    `bits` starts at `initial_bits` and is multiplied by `growth` after each failure.
    """
    bits = initial_bits
    while (result := attempt(bits)) is None and bits < max_bits:
        bits = min(bits * growth, max_bits)
    return result
