"""The models that `load` knows by name."""

import re
from dataclasses import dataclass
from pathlib import Path

from parakeet.checkpoints.downloads import cached_voice, download, download_path, download_voice

COQUI = "https://github.com/coqui-ai/TTS/releases/download/v0.6.1_models/"
BUNDLED = Path(__file__).parent / "bundled"
DEFAULT_VOCODER = "waveflow-mini"
DEFAULT_ALIGNER = "aligner-en"
DEFAULT_VOICE = "en_US-ljspeech-medium"


@dataclass(frozen=True)
class Entry:
    about: str
    size: str
    licence: str
    file: Path | None = None
    url: str | None = None
    piper: str | None = None  # a path in Piper's repository. With none of the three: no weights

    @property
    def whereabouts(self) -> str:
        if self.piper:
            return "cached" if cached_voice(self.piper) else "download"
        if self.url:
            return "cached" if download_path(self.url).exists() else "download"
        return "bundled"

    def fetch(self) -> Path | None:
        if self.piper:
            return download_voice(self.piper)
        return download(self.url) if self.url else self.file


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
    "wavegrad-mini": Entry(
        "small WaveGrad, tuned for six steps",
        "4.6 MB",
        "Apache-2.0",
        file=BUNDLED / "wavegrad-mini.safetensors",
    ),
    "wavegrad-libritts": Entry(
        "Coqui's WaveGrad for many speakers, 24 kHz",
        "not measured",
        "MPL-2.0",
        url=f"{COQUI}vocoder_models--universal--libri-tts--wavegrad.zip",
    ),
    "wavegrad-ek1": Entry(
        "Coqui's WaveGrad for one speaker",
        "not measured",
        "Apache-2.0",
        url=f"{COQUI}vocoder_models--en--ek1--wavegrad.zip",
    ),
    "griffin-lim": Entry("the baseline, with no network", "0 MB", "Apache-2.0"),
    DEFAULT_VOICE: Entry(
        "VITS, the default voice; any other Piper voice loads by its name too",
        "64 MB",
        "public-domain data",
        piper=f"en/en_US/ljspeech/medium/{DEFAULT_VOICE}.onnx",
    ),
    "vits-ljspeech": Entry(
        "Coqui's VITS, one speaker",
        "not measured",
        "Apache-2.0",
        url=f"{COQUI}tts_models--en--ljspeech--vits.zip",
    ),
    "vits-vctk": Entry(
        "Coqui's VITS, 109 speakers",
        "not measured",
        "Apache-2.0",
        url=f"{COQUI}tts_models--en--vctk--vits.zip",
    ),
    "glow-tts-ljspeech": Entry(
        "Coqui's Glow-TTS, one speaker",
        "not measured",
        "MPL-2.0",
        url=f"{COQUI}tts_models--en--ljspeech--glow-tts.zip",
    ),
    DEFAULT_ALIGNER: Entry(
        "the forced aligner for English",
        "0.2 MB",
        "Apache-2.0",
        file=BUNDLED / f"{DEFAULT_ALIGNER}.safetensors",
    ),
}


def find_entry(name: str) -> Entry | None:
    parts = re.fullmatch(r"(([a-z]{2,3})_[A-Z]{2})-(\w+)-(x_low|low|medium|high)", name)
    if name in CATALOGUE or not parts:
        return CATALOGUE.get(name)
    locale, language, speaker, quality = parts.groups()
    path = f"{language}/{locale}/{speaker}/{quality}/{name}.onnx"
    return Entry("a Piper voice", "unknown", "its own", piper=path)
