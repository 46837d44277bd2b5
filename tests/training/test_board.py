import json
import signal
import subprocess
import sys
import urllib.error
import urllib.parse
import urllib.request

import pytest

from tests.support import WATCHED, training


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
