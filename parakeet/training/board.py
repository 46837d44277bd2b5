"""Serves a run in VisualDL, on loopback and without telemetry."""

import logging
import socket
from pathlib import Path

from flask import request
from visualdl.server.app import create_app
from visualdl.server.args import ParseArgs
from visualdl.server.log import logger as visualdl_log
from werkzeug.serving import BaseWSGIServer, make_server

from parakeet.errors import ParakeetError

HOST = "127.0.0.1"


def board_server(run: Path, port: int) -> BaseWSGIServer:
    """A server that is listening already. `run` is one run's folder, or a folder of runs."""
    if not run.is_dir():
        raise ParakeetError(f"{run} is not a folder; give the --output of a training run")
    try:
        listener = socket.create_server((HOST, port))
    except (OSError, OverflowError) as error:
        raise ParakeetError(f"cannot serve on port {port} ({error}); try another --port") from None
    app = create_app(
        ParseArgs(
            logdir=[str(run)],
            host=HOST,
            port=port,
            telemetry=False,
            cache_timeout=2,
            component_tabs=["scalar", "image", "audio"],
        )
    )
    # A web page could otherwise read the audio by pointing a name of its own at this address.
    app.config["TRUSTED_HOSTS"] = [HOST, "localhost"]

    @app.before_request
    def accept_english() -> None:
        """VisualDL fails for a browser that asks for neither English nor Chinese."""
        asked = request.environ.get("HTTP_ACCEPT_LANGUAGE", "")
        request.environ["HTTP_ACCEPT_LANGUAGE"] = f"{asked}, en;q=0.001"

    for chatty in (logging.getLogger("werkzeug"), visualdl_log):  # a line for each request
        chatty.setLevel(logging.ERROR)
    with listener:
        return make_server(HOST, port, app, fd=listener.fileno())
