import json
import signal
import subprocess
import sys
import urllib.error
import urllib.parse
import urllib.request

import pytest

from tests.support import training

# Runs a command that may not look up or reach any host but this one, and tells of each attempt.
WATCHED = """
import sys
def watch(event, arguments):
    hosts = {"socket.getaddrinfo": lambda: arguments[0], "socket.bind": lambda: arguments[1][0]}
    if event in hosts and (host := hosts[event]()) not in ("127.0.0.1", "::1"):
        print("attempt:", event, host, file=sys.stderr, flush=True)
        raise OSError("only loopback is allowed")
sys.addaudithook(watch)
import parakeet.__main__
"""


def test_visualdl_serves_a_run_on_loopback_without_telemetry(cli, corpus, tmp_path):
    cli(*training(corpus, tmp_path, 3))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    command = [sys.executable, "-c", WATCHED, "board", tmp_path, "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            address = server.stdout.readline().split()[3]

            def get(path, **headers):
                return opener.open(urllib.request.Request(address + path, headers=headers)).read()

            query = urllib.parse.urlencode({"run": tmp_path, "tag": "train/loss"})
            points = json.loads(get(f"app/api/scalar/list?{query}"))["data"]
            assert [step for _, step, _ in points] == [1, 2, 3]
            assert b"<html" in get("").lower()
            with pytest.raises(urllib.error.HTTPError, match="400"):
                get("app/api/runs", Host="elsewhere.example")
            port = urllib.parse.urlparse(address).port
            assert "try another --port" in cli("board", tmp_path, "--port", port).err
            server.send_signal(signal.SIGINT)
            assert server.communicate(timeout=30)[1] == ""
        finally:
            server.kill()
