"""The errors that lowdeg raises."""

from collections.abc import Iterable


class LowdegError(ValueError):
    """Invalid input, or an unsupported request. The message names the cause and the remedy."""


class CertificationError(LowdegError):
    """The input is valid, but the result could not be proved, so none is returned."""


def suggest_name(name: str, candidates: Iterable[str]) -> str:
    """Return a hint with the candidate closest to the unknown `name`, or an empty string if none is close."""
    from difflib import get_close_matches

    by_lower_case = {candidate.lower(): candidate for candidate in candidates}
    matches = get_close_matches(name.lower(), by_lower_case, n=1)
    return f" (did you mean {by_lower_case[matches[0]]}?)" if matches else ""


def truncate_text(text: str, length: int = 60) -> str:
    """Shorten `text` to at most `length` characters, for a one-line message."""
    return text if len(text) <= length else f"{text[: length - 3]}..."
