"""The only code that touches the network. What is cached is used without asking anyone."""

import logging
import os
import zipfile
from pathlib import Path

from parakeet.errors import ParakeetError
from parakeet.storage import cache_folder, replacing

log = logging.getLogger(__name__)

PIPER_VOICES = "rhasspy/piper-voices"


def download_path(url: str) -> Path:
    return cache_folder("downloads") / url.rpartition("/")[2]


def download(url: str) -> Path:
    """The zip file at `url`, fetched unless it is cached. Only a whole archive is kept."""
    path = download_path(url)
    if path.exists():
        return path
    import pooch

    log.warning("downloading %s", url)
    with replacing(path) as partial, partial.open("wb+") as file:
        try:
            pooch.HTTPDownloader(progressbar=True, chunk_size=2**18, timeout=30)(url, file, None)
            # No hash is published, so the archive's own checksums are all there is to go by.
            if damaged := zipfile.ZipFile(file).testzip():
                raise zipfile.BadZipFile(f"{damaged} is damaged")
        except Exception as error:  # of requests, of the disk, or of any decompressor
            raise ParakeetError(
                f"could not download {url} ({error}).\n"
                f"Try again, or fetch it another way and save it as {path}"
            ) from None
    return path


def cached_voice(path: str) -> Path | None:
    file = cache_folder("downloads") / path
    return file if file.exists() and Path(f"{file}.json").exists() else None


def download_voice(path: str) -> Path:
    """A Piper voice's `.onnx` file, with its config beside it. The hub's client checks sizes."""
    if file := cached_voice(path):
        return file
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download

    folder, address = cache_folder("downloads"), f"https://huggingface.co/{PIPER_VOICES}"
    log.warning("downloading %s from %s, where its MODEL_CARD gives its licence", path, address)
    try:
        for name in (f"{path}.json", path):
            hf_hub_download(PIPER_VOICES, name, local_dir=folder)
    except Exception as error:  # of the hub's client, of its HTTP library, or of the disk
        cause = str(error).strip().partition("\n")[0]
        raise ParakeetError(
            f"could not download {address}/resolve/main/{path} ({cause}).\nCheck the voice's name, "
            f"or fetch that file and its .json yourself, into {(folder / path).parent}"
        ) from None
    return folder / path
