"""The peers' side of each job. Each runs in its peer's own environment, with random weights."""

import importlib
import importlib.machinery
import importlib.util
import os
import sys
import types
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from timing import FRAMES_PER_TOKEN, HOP, RATE, SHAPE, Work, frames_in, serve


def _paddlespeech(device: str, channels: int) -> tuple[Any, Any]:
    """Its WaveFlow module alone: the package around it does not import beside Paddle 3."""
    import paddle

    paddle.set_device(device)
    paddle.Tensor.__int__ = paddle.Tensor.__index__ = lambda x: int(x.item())  # or it crashes
    package = importlib.util.find_spec("paddlespeech").submodule_search_locations[0]
    folders = ([], ["t2s"], ["t2s", "models"], ["t2s", "modules"])
    for name in [".".join(["paddlespeech", *parts]) for parts in folders]:
        sys.modules[name] = types.ModuleType(name)
        sys.modules[name].__path__ = [str(Path(package, *name.split(".")[1:]))]
    sys.modules["paddlespeech.t2s.utils"] = mock.Mock()
    module = importlib.import_module("paddlespeech.t2s.models.waveflow")
    return module, module.ConditionalWaveFlow([16, 16], 8, 8, 16, channels, 80, [3, 3])


def waveflow(device: str, seconds: float, channels: int) -> Work:
    import paddle

    model = _paddlespeech(device, channels)[1]
    for layer in model.sublayers():
        if hasattr(layer, "weight_g"):
            paddle.nn.utils.remove_weight_norm(layer)
    model.eval()
    mel = paddle.randn([1, 80, frames_in(seconds)])
    return Work(lambda: model.infer(mel).numpy(), seconds)


def waveflow_training(device: str, seconds: float, clips: int) -> Work:
    import paddle

    module, model = _paddlespeech(device, 64)
    optimizer = paddle.optimizer.Adam(2e-4, parameters=model.parameters())
    mel = paddle.randn([clips, 80, frames_in(seconds)])
    audio = paddle.randn([clips, frames_in(seconds) * HOP]) / 10

    def step() -> float:
        loss = module.WaveFlowLoss()(*model(audio, mel))
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        return loss.item()

    return Work(step, clips * seconds)


def _torch(device: str) -> Any:
    """Coqui imports torchaudio everywhere, and none of these models uses it."""
    for name in ("torchaudio", "torchaudio.functional", "torchaudio.transforms", "torchcodec"):
        sys.modules[name] = mock.MagicMock(__spec__=importlib.machinery.ModuleSpec(name, None))
    import torch

    torch.set_default_device(device.replace("gpu", "cuda"))
    return torch


def _coqui(kind: str) -> Any:
    """At Coqui's default size."""
    if kind == "wavegrad":
        from TTS.vocoder.configs import WavegradConfig
        from TTS.vocoder.models.wavegrad import Wavegrad

        return Wavegrad(WavegradConfig())
    from TTS.tts.models import setup_model

    name = {"glow-tts": "GlowTTSConfig", "align-tts": "AlignTTSConfig", "vits": "VitsConfig"}[kind]
    configs = importlib.import_module(f"TTS.tts.configs.{kind.replace('-', '_')}_config")
    return setup_model(getattr(configs, name)())


def wavegrad(device: str, seconds: float) -> Work:
    torch, model = _torch(device), _coqui("wavegrad").eval()
    model.compute_noise_level(np.geomspace(1e-5, 0.7, 6))
    mel = torch.randn(1, 80, frames_in(seconds))
    return Work(lambda: model.inference(mel).cpu(), seconds)


def mel_voice(device: str, seconds: float, kind: str) -> Work:
    torch, model = _torch(device), _coqui(kind).eval()
    predictor = (model.encoder if kind == "glow-tts" else model).duration_predictor
    *_, last = (x for x in predictor.modules() if isinstance(x, torch.nn.Conv1d))
    last.weight.data.zero_()
    last.bias.data.fill_(np.log(FRAMES_PER_TOKEN + 0.9))
    if kind == "glow-tts":
        model.store_inverse()
    ids = torch.randint(1, 30, (1, frames_in(seconds) // FRAMES_PER_TOKEN))
    rest = {"x_lengths": torch.tensor(ids.shape[1:]), "speaker_ids": None, "d_vectors": None}

    def speak() -> Any:
        return model.inference(ids, rest)["model_outputs"].cpu()

    return Work(speak, speak().shape[1] * HOP / RATE)


def coqui_training(device: str, seconds: float, clips: int, kind: str) -> Work:
    torch, model, frames = _torch(device), _coqui(kind), frames_in(seconds)
    audio, mel = torch.randn(clips, 1, frames * HOP) / 10, torch.randn(clips, frames, 80)
    ids = torch.randint(1, 30, (clips, frames // FRAMES_PER_TOKEN))
    tokens, lengths = (torch.full([clips], x.shape[1]) for x in (ids, mel))
    batch = dict.fromkeys(["d_vectors", "speaker_ids", "language_ids"])
    batch |= {"text_input": ids, "text_lengths": tokens, "mel_input": mel, "mel_lengths": lengths}
    batch |= {"tokens": ids, "token_lens": tokens, "waveform_rel_lens": torch.ones(clips)}
    batch |= {"input": mel.transpose(1, 2), "waveform": audio}
    if kind == "wavegrad":
        model.compute_noise_level(np.linspace(1e-6, 0.01, 1000))
    model.run_data_dep_init, model.phase = False, None  # past Glow's start and AlignTTS's phases
    criterion = model.get_criterion()
    optimizers = model.get_optimizer() if kind == "vits" else [torch.optim.Adam(model.parameters())]

    def step() -> None:
        ready = model.format_batch_on_device(batch) if kind == "vits" else batch
        for index, optimizer in enumerate(optimizers):
            judged = (criterion[index], index) if kind == "vits" else (criterion,)
            loss = model.train_step(ready, *judged)[1]["loss"]
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            loss.item()

    return Work(step, clips * seconds)


def alignment(device: str, function: str) -> Work:
    torch = _torch(device)
    from monotonic_alignment_search import maximum_path
    from TTS.tts.utils.helpers import generate_path

    batch, tokens, frames = SHAPE
    scores, mask, features = torch.randn(SHAPE), torch.ones(SHAPE), torch.randn(batch, 192, tokens)
    durations = torch.full((batch, tokens), frames / tokens)
    call = {
        "search_durations": lambda: maximum_path(scores, mask),
        "generate_path": lambda: generate_path(durations, mask),
        "expand": lambda: features @ generate_path(durations, mask),
    }[function]
    return Work(lambda: call()[0, 0, 0].item(), batch * frames * HOP / RATE)


def piper(device: str, file: str, text: str, first_sound: bool = False) -> Work:
    from piper import PiperVoice, SynthesisConfig

    voice, steady = PiperVoice.load(file), SynthesisConfig(noise_w_scale=0)
    if first_sound:
        return Work(lambda: next(iter(voice.synthesize(text, steady))), 1)

    def say() -> int:
        return sum(chunk.audio_float_array.size for chunk in voice.synthesize(text, steady))

    return Work(say, say() / RATE)


def mel(device: str, seconds: float) -> Work:
    import librosa

    audio = np.random.default_rng(0).standard_normal(round(seconds * RATE), np.float32)
    bank = librosa.filters.mel(sr=RATE, n_fft=1024, n_mels=80, fmax=8000)

    def analyse() -> np.ndarray:
        spectrum = np.abs(librosa.stft(audio, n_fft=1024, hop_length=HOP))
        return np.log((bank @ spectrum).clip(min=1e-5))

    return Work(analyse, seconds)


def pocketsphinx(device: str, corpus: str) -> dict[str, float]:
    """A whole command, like `parakeet align`: its caller times it."""
    import pocketsphinx
    import soundfile
    import soxr

    decoder, aligned = pocketsphinx.Decoder(lm=None, loglevel="FATAL"), 0
    for line in Path(corpus, "metadata.csv").read_text().splitlines():
        name, text = line.split("|")
        audio, rate = soundfile.read(Path(corpus, f"wavs/{name}.wav"), dtype="int16")
        words = "".join(x if x.isalpha() or x == "'" else " " for x in text.lower()).split()
        decoder.set_align_text(" ".join(filter(decoder.lookup_word, words)))
        decoder.start_utt()
        decoder.process_raw(soxr.resample(audio, rate, 16000).tobytes(), full_utt=True)
        decoder.end_utt()
        aligned += len(list(decoder.seg() or ()))
    return {"words": aligned}


if __name__ == "__main__":
    os.environ.setdefault("GLOG_minloglevel", "2")
    jobs = (waveflow, waveflow_training, wavegrad, mel_voice, coqui_training, alignment, piper, mel)
    serve({job.__name__: job for job in (*jobs, pocketsphinx)})
