"""The one exception that a user's mistake raises."""

from collections.abc import Sequence

MAX_LISTED = 50


class ParakeetError(ValueError):
    """Bad input or a bad set-up. The message says what is wrong and what would work."""


def listing(heading: str, problems: Sequence[str]) -> str:
    """One message for many problems, so that they can all be mended in one go."""
    lines = [f"{heading}:", *problems[:MAX_LISTED]]
    if len(problems) > MAX_LISTED:
        lines.append(f"and {len(problems) - MAX_LISTED} more")
    return "\n  ".join(lines)
