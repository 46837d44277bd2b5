"""The models that `load` knows by name."""

import logging
import zipfile
from dataclasses import dataclass
from pathlib import Path

from parakeet.errors import ParakeetError
from parakeet.storage import cache_folder, replacing

log = logging.getLogger(__name__)

BUNDLED = Path(__file__).parent / "bundled"
DEFAULT_VOCODER = "waveflow-mini"


@dataclass(frozen=True)
class Entry:
    about: str
    size: str
    licence: str
    file: Path | None = None
    url: str | None = None  # with neither a file nor a URL, the model has no weights

    @property
    def whereabouts(self) -> str:
        if not self.url:
            return "bundled"
        return "cached" if download_path(self.url).exists() else "download"


CATALOGUE = {
    "waveflow-mini": Entry(
        "small WaveFlow, the default vocoder",
        "3.8 MB",
        "Apache-2.0",
        file=BUNDLED / "waveflow-mini.safetensors",
    ),
    "waveflow-ljspeech": Entry(
        "the original Parakeet's WaveFlow, 128 channels",
        "about 90 MB",
        "none published",
        url="https://paddlespeech.bj.bcebos.com/Parakeet/released_models/waveflow/"
        "waveflow_ljspeech_ckpt_0.3.zip",
    ),
    "griffin-lim": Entry("the baseline, with no network", "0 MB", "Apache-2.0"),
}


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
