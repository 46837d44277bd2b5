import dataclasses
import http.server
import shutil
import threading
from pathlib import Path

import pytest

from parakeet import ParakeetError
from parakeet.checkpoints.catalogue import CATALOGUE
from parakeet.checkpoints.sources import open_model
from tests.support import REFERENCE

NAME = "waveflow-ljspeech"


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves a release on loopback at the catalogue entry's address."""
    archive = Path(shutil.make_archive(tmp_path / "release", "zip", REFERENCE, "waveflow-b"))

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests += 1
            fault = self.server.fault
            body = b"<html>Please log in</html>" if fault == "page" else archive.read_bytes()
            self.send_response(404 if fault == "dead" else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[:1000] if fault else body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.fault = 0, None
        server.url = f"http://127.0.0.1:{server.server_port}/release.zip"
        monkeypatch.setitem(CATALOGUE, NAME, dataclasses.replace(CATALOGUE[NAME], url=server.url))
        monkeypatch.setenv("PARAKEET_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_model_downloads_once(server, cli):
    assert "download" in cli("models").out
    for _ in range(2):
        assert open_model(NAME).config.model.n_group == 32
    assert server.requests == 1
    assert "cached" in cli("models").out


def test_a_downloads_converted_copy_is_used_only_while_whole_and_current(server, tmp_path):
    expected = open_model(NAME)
    (copy,) = (tmp_path / "cache/downloads").glob("*.converted")
    whole, written = copy.read_bytes(), copy.stat().st_ino
    assert (open_model(NAME).digest, copy.stat().st_ino) == (expected.digest, written)
    damages = (whole[:-4] + bytes(4), whole[:99], whole.replace(b'n_group\\":32', b'n_group\\":16'))
    for damaged in damages:
        assert damaged != whole
        copy.write_bytes(damaged)
        found = open_model(NAME)
        assert (found.digest, found.config) == (expected.digest, expected.config)
    shutil.make_archive(tmp_path / "cache/downloads/release", "zip", REFERENCE, "waveflow")
    assert open_model(NAME).digest == open_model(REFERENCE / "waveflow").digest


@pytest.mark.parametrize("fault", ["dead", "cut", "page"])
def test_a_failed_download_caches_nothing(server, tmp_path, fault):
    server.fault = fault
    with pytest.raises(ParakeetError) as refusal:
        open_model(NAME)
    place = tmp_path / "cache/downloads/release.zip"
    assert server.url in str(refusal.value)
    assert str(place) in str(refusal.value)
    assert not list(place.parent.iterdir())
    shutil.copy(tmp_path / "release.zip", place)
    assert open_model(NAME).kind == "waveflow"


def test_bundled_sizes_are_as_listed():
    for entry in CATALOGUE.values():
        assert not entry.file or entry.size == f"{entry.file.stat().st_size / 1e6:.1f} MB"
