"""Child processes that run our own code."""

import sys
from pathlib import Path


def python_command(function: str, *arguments: str | Path) -> list[str]:
    """A command that calls `module:function` with a list of `arguments`, and exits with its result.

    The child gets our import path. With `python -m` it would look in the working folder first.
    """
    code = (
        f"import sys; sys.path[:] = {list(map(str, sys.path))!r}; import pkgutil; "
        f"sys.exit(pkgutil.resolve_name({function!r})(sys.argv[1:]))"
    )
    return [sys.executable, "-c", code, *map(str, arguments)]
