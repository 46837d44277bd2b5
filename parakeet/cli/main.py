"""Runs a command, and turns a user's mistake into one message."""

import contextlib
import io
import logging
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from parakeet.cli.arguments import build_parser
from parakeet.errors import ParakeetError

log = logging.getLogger("parakeet")


class _Messages(logging.Handler):
    """Writes to standard error, above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        prefix = "error: " if record.levelno >= logging.ERROR else ""
        tqdm.write(prefix + record.getMessage(), file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    argv = list(sys.argv[1:] if argv is None else argv)
    args = build_parser().parse_args(argv)
    args.argv = argv
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a name may not fit the locale
    log.handlers = [_Messages()]
    log.propagate = False
    log.setLevel(logging.INFO)
    try:
        status = args.run(args) or 0
        sys.stdout.flush()
        return status
    except ParakeetError as error:
        log.error("%s", error)
    except BrokenPipeError:
        return 141
    except OSError as error:
        log.error("%s", f"{error.filename}: {error.strerror}" if error.filename else error)
    except MemoryError:
        log.error("out of memory; try a smaller data.batch_size, model or input")
    except KeyboardInterrupt:
        return 130
    return 1


def run() -> NoReturn:
    """The installed command. It skips unloading the libraries, which is a tenth of a short run."""
    status = main()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError, AttributeError):  # `main` has reported it
            stream.flush()
    os._exit(status)
