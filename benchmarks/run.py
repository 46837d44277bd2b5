"""Times Parakeet beside its peers, and prints the tables of docs/performance.md."""

import argparse
import itertools
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import inputs
import soundfile
from inputs import CLIPS, SENTENCE
from processes import Bench, Figures, command
from timing import frames_in
from visualdl import LogReader

from parakeet.checkpoints.catalogue import DEFAULT_VOICE, find_entry
from parakeet.engine.devices import choose_device, usable_cores
from parakeet.models.registry import TRAINABLE
from parakeet.storage import cache_folder

PARAKEET = Path(sys.executable).with_name("parakeet")
EXAMPLES = Path(__file__).parents[1] / "examples"
HIGH_VOICE = "en_GB-cori-high"
MEL_VOICES = {"Glow-TTS": "glow-tts", "AlignTTS": "align-tts"}
# Coqui's default AlignTTS is smaller than the paper's. Its other networks are the same size.
AS_COQUI = {
    "align-tts": {"channels": 256, "encoder_conv_channels": 1024, "decoder_conv_channels": 1024}
}
STEPS = 4  # of training; the first two are not timed

Rows = Iterator[list[object]]  # a heading, then the figures


class Tables:
    def __init__(self, bench: Bench, folder: Path) -> None:
        self.bench, self.folder = bench, folder
        self.compiled: set[object] = set()
        self.rate = bench.ours("matrix_rate")["gflops"]

    def synthesis(self) -> Rows:
        yield _heading(
            "model|audio|peer|peer RTF|float32 RTF|ratio|default RTF|ratio|share|GB|first load"
        )
        for channels, lengths in ((64, (1, 10)), (128, (1, 5))):
            model = self._random("waveflow", channels=channels)
            for seconds in lengths:
                peer = self.bench.peer("paddle", "waveflow", seconds=seconds, channels=channels)
                names = [f"WaveFlow, {channels} channels", f"{seconds} s", "PaddleSpeech"]
                yield names + self._beside(peer, "vocode", model, seconds=seconds)
        for seconds in (1, 10):
            peer = self.bench.peer("torch", "wavegrad", seconds=seconds)
            ours = self._beside(peer, "vocode", self._random("wavegrad"), seconds=seconds, steps=6)
            yield ["WaveGrad, 6 steps", f"{seconds} s", "Coqui", *ours]
        for (name, kind), seconds in itertools.product(MEL_VOICES.items(), (2, 10)):
            peer = self.bench.peer("torch", "mel_voice", seconds=seconds, kind=kind)
            ours = self._beside(
                peer, "infer", self._random(kind, **AS_COQUI.get(kind, {})), seconds=seconds
            )
            yield [f"{name}, to the mel", f"{seconds} s", "Coqui", *ours]
        texts = {"1 sentence": SENTENCE, "13 sentences": " ".join(x.text for x in CLIPS)}
        for voice, (name, text) in itertools.product((DEFAULT_VOICE, HIGH_VOICE), texts.items()):
            peer = self.bench.peer("paddle", "piper", file=_voice_file(voice), text=text)
            yield [f"`{voice}`", name, "Piper", *self._beside(peer, "say", voice, text=text)]
        for model in ("waveflow-mini", "wavegrad-mini"):
            yield [f"`{model}`", "10 s", "", *self._beside(None, "vocode", model, seconds=10)]

    def _beside(
        self, peer: Figures | None, job: str, model: object, **options: Any
    ) -> list[object]:
        cells: list[object] = [peer["rtf"] if peer else ""]
        usual, exact = (
            self.bench.ours(job, model=model, precision=x, **options) for x in ("auto", "fp32")
        )
        for ours in (exact, usual):
            cells += [ours["rtf"], peer["rtf"] / ours["rtf"] if peer else ""]
        first = "" if model in self.compiled else f"{usual['load']:.0f} s"
        self.compiled.add(model)
        brief = {"seconds": 1.4} if job == "vocode" else {"text": SENTENCE} if job == "say" else {}
        gflop = self.bench.ours(job, model=model, precision="count", **options | brief)["gflop"]
        return [*cells, self._share(gflop, exact["rtf"]), _memory(peer, usual), first]

    def training(self) -> Rows:
        yield _heading("model|batch|peer|peer RTF|RTF|ratio|share|waiting for data|GB")
        cases = [
            ("waveflow", 1, 0.755),
            ("waveflow", 2, 0.755),
            ("wavegrad", 1, 2),
            ("wavegrad", 2, 1),
            ("wavegrad", 16, 0.279),
        ]
        cases += [(kind, 4, seconds) for kind in MEL_VOICES.values() for seconds in (2, 8)]
        for kind, clips, seconds in [*cases, ("vits", 2, 2), ("vits", 2, 8)]:
            size = {"clips": clips, "seconds": seconds}
            if kind == "waveflow":
                name, peer = "PaddleSpeech", self.bench.peer("paddle", "waveflow_training", **size)
            else:
                name, peer = "Coqui", self.bench.peer("torch", "coqui_training", kind=kind, **size)
            batch = f"{clips} x {seconds:.2g} s"
            yield [kind, batch, name, *self._steps(peer, kind, clips, seconds)]
            if (kind, clips) == ("waveflow", 1):
                ours = self._steps(peer, kind, clips, seconds, "training.recompute", "true")
                yield [f"{kind}, recomputing", batch, name, *ours]
        for seconds in (2, 8):
            yield ["aligner", f"8 x {seconds} s", "", *self._steps(None, "aligner", 8, seconds)]

    def _steps(
        self, peer: Figures | None, kind: str, clips: int, seconds: float, *opts: str
    ) -> list[object]:
        """Runs the `train` command as users do, and reads its log."""
        settings = {"data.batch_size": clips, "data.valid_size": 0, "training.log_interval": 1}
        settings |= {"training.max_iteration": STEPS, "training.precision": "fp32"}  # as the peers
        if kind.startswith("wave"):
            settings |= {"data.clip_frames": frames_in(seconds)}
        if kind.endswith("-tts") or kind == "vits":
            settings |= {"text.input": "characters", "text.blank_id": "null"}
        if kind == "align-tts":
            settings |= {"training.alignment_steps": 0, "training.decoder_steps": 0}
        settings |= {f"model.{key}": x for key, x in AS_COQUI.get(kind, {}).items()}
        pairs = [*(str(word) for pair in settings.items() for word in pair), *opts]
        whole, log = self._train(kind, inputs.noise_corpus(self.folder, seconds), pairs)
        speed, waiting = (
            statistics.median(x.value for x in log.get_data("scalar", f"train/{tag}")[2:])
            for tag in ("steps_per_second", "waiting_share")
        )
        rtf, share = 1 / (speed * clips * seconds), ""
        if kind.startswith("wave"):
            gflop = self.bench.ours("step_gflop", kind=kind, opts=pairs, seconds=seconds)["gflop"]
            share = self._share(gflop, rtf)
        beside = [peer["rtf"], rtf, peer["rtf"] / rtf] if peer else ["", rtf, ""]
        return [*beside, share, f"{waiting:.1%}", _memory(peer, whole)]

    def corpus(self) -> Rows:
        """No clip comes twice in these steps, so each one's features are computed."""
        yield _heading("small config|first step|waiting for data|GB, 1,300 clips|GB, 13,000 clips")
        corpora = [inputs.speech_corpus(self.folder, copies) for copies in (100, 1000)]
        for kind in TRAINABLE:
            config = EXAMPLES / kind.replace("-", "_") / "config_small.yaml"
            opts = ["training.max_iteration", "20", "training.log_interval", "1"]
            peaks = []
            for data in corpora:
                shutil.rmtree(self.folder / "features", ignore_errors=True)  # kinds share recipes
                began = time.time()
                whole, log = self._train(kind, data, [*opts, "data.valid_size", "0"], config)
                peaks.append(f"{whole['peak_mb'] / 1024:.2f}")
            first, _, *later = log.get_data("scalar", "train/waiting_share")
            waiting = statistics.fmean(x.value for x in later)
            yield [kind, f"{first.timestamp / 1000 - began:.0f} s", f"{waiting:.1%}", *peaks]

    def _train(
        self, kind: str, data: Path, opts: list[str], config: Path | None = None
    ) -> tuple[Figures, LogReader]:
        run = Path(tempfile.mkdtemp(dir=self.folder))
        flags = ["--data", data, "-o", run, *(["--config", config] if config else [])]
        whole = self._parakeet("train", kind, *flags, "--opts", *opts)
        shutil.rmtree(run / "checkpoints")
        return whole, LogReader(file_path=str(next(run.glob("vdlrecords*"))))

    def others(self) -> Rows:
        yield ["job", "peer", "peer's time", "time", "ratio", "GB"]
        for function in ("search_durations", "generate_path", "expand"):
            peer = self.bench.peer("torch", "alignment", function=function)
            ours = self.bench.ours("alignment", function=function)
            yield [f"`{function}`", "Coqui", *_times(peer, ours)]
        for seconds in (5, 300):
            both = (
                self.bench.peer("paddle", "mel", seconds=seconds),
                self.bench.ours("mel", seconds=seconds),
            )
            yield [f"the mel of {seconds} s", "librosa", *_times(*both)]
        for voice in (DEFAULT_VOICE, HIGH_VOICE):
            job = {"text": SENTENCE, "first_sound": True}
            peer = self.bench.peer("paddle", "piper", file=_voice_file(voice), **job)
            ours = self.bench.ours("say", model=voice, precision="auto", **job)
            yield [f"the first 0.2 s of a sentence, `{voice}`", "Piper", *_times(peer, ours)]
        wav, piper = self.folder / "said.wav", [self.bench.python("paddle"), "-m", "piper"]
        peer, ours = _in_turn(
            lambda: command(*piper, "-m", _voice_file(DEFAULT_VOICE), "-f", wav, "--", SENTENCE)[0],
            lambda: self._parakeet("say", SENTENCE, "-o", wav),
        )
        yield ["`parakeet say`, one sentence", "Piper", *_times(peer, ours)]
        for copies in (1, 12):
            corpus, out = (
                inputs.speech_corpus(self.folder, copies),
                self.folder / f"aligned {copies}",
            )
            peer, ours = _in_turn(
                lambda corpus=corpus: self.bench.peer("paddle", "pocketsphinx", corpus=corpus),
                lambda corpus=corpus, out=out: self._parakeet(
                    "align", "--data", corpus, "-o", out, "--no-adapt"
                ),
                3,
            )
            minutes = copies * sum(clip.seconds for clip in CLIPS) / 60
            yield [
                f"`parakeet align --no-adapt`, {minutes:.0f} min",
                "PocketSphinx",
                *_times(peer, ours),
            ]

    def scaling(self) -> Rows:
        yield [
            "command",
            "first use",
            "short",
            "ten times as long",
            "more memory",
            "in 200 parts",
        ]
        recordings, out = inputs.recordings(self.folder), ["-o", self.folder / "vocoded"]
        for model in ("waveflow-mini", "wavegrad-mini", "griffin-lim"):
            self._forget_compiled()
            *runs, parts = (self._parakeet("vocode", x, *out, "--model", model) for x in recordings)
            slower = parts["wall"] / runs[-1]["wall"]
            yield [f"`vocode`, `{model}`, 30 s", *_growth(*runs), f"{slower:.2f}x"]
        self._forget_compiled()
        *runs, parts = map(self._say, inputs.texts(self.folder))
        slower = (parts["wall"] / parts["spoken"]) / (runs[1]["wall"] / runs[1]["spoken"])
        yield ["`say`, 2,000 words", *_growth(*runs), f"{slower:.2f}x"]

    def _say(self, text: Path) -> Figures:
        figures = self._parakeet("say", "--file", text, "-o", wav := text.with_suffix(".wav"))
        blocks = soundfile.blocks(wav, 256, dtype="int16")
        return figures | {"spoken": sum(block.any() for block in blocks)}  # gaps cost nothing

    def _forget_compiled(self) -> None:
        shutil.rmtree(self.folder / "compiled", ignore_errors=True)

    def _parakeet(self, *words: object) -> Figures:
        return command(PARAKEET, *words, "--device", self.bench.device)[0]

    def _share(self, gflop: float, rtf: float) -> str:
        return f"{gflop / rtf / self.rate:.0%}"

    def _random(self, kind: str, **network: int) -> Path:
        if not (file := self.folder / f"{kind}{sum(network.values())}.safetensors").exists():
            self.bench.ours("make", kind=kind, network=network, file=file)
        return file


def _growth(first: Figures, short: Figures, long: Figures) -> list[object]:
    times = [
        f"{first['wall']:.1f} s",
        f"{short['wall']:.1f} s",
        f"{long['wall'] / short['wall']:.1f}x",
    ]
    return [*times, f"{long['peak_mb'] - short['peak_mb']:.0f} MB"]


def _heading(names: str) -> list[object]:
    return [*names.split("|")]


def _voice_file(name: str) -> Path:
    return find_entry(name).fetch()


def _in_turn(peer: Any, ours: Any, runs: int = 9) -> list[Figures]:
    """The median run of each command, after one that fills the caches."""
    pairs = [(peer(), ours()) for _ in range(runs + 1)][1:]
    return [sorted(side, key=lambda x: x["wall"])[runs // 2] for side in zip(*pairs, strict=True)]


def _times(peer: Figures, ours: Figures) -> list[object]:
    theirs, own = (x.get("time", x["wall"]) for x in (peer, ours))
    return [
        *(f"{x:.2f} s" if x >= 0.5 else f"{1000 * x:.3g} ms" for x in (theirs, own)),
        theirs / own,
        _memory(peer, ours),
    ]


def _memory(*sides: Figures | None) -> str:
    return ", ".join(f"{side['peak_mb'] / 1024:.1f}" for side in sides if side)


def main() -> None:
    parts = ["synthesis", "training", "corpus", "others", "scaling"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts, help="tables to make")
    parser.add_argument("--device", default="auto", help="auto, cpu, gpu or gpu:N")
    parser.add_argument("--peers", type=Path, help="their folder; the default is in the cache")
    args = parser.parse_args()
    device = choose_device(args.device)
    bench = Bench(device, args.peers or cache_folder(f"peers-{device[:3]}"))
    (downloads := cache_folder("downloads")).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="parakeet-") as scratch:
        os.environ["PARAKEET_CACHE"] = scratch  # so that a first use is one
        Path(scratch, "downloads").symlink_to(downloads)
        tables = Tables(bench, Path(scratch))
        print(f"{device}, {usable_cores()} cores; matrix rate: {tables.rate:.0f} GFLOP/s")
        if device != "cpu":
            print("Piper, librosa and PocketSphinx still run on the CPU.")
        for part in args.only:
            print(f"\n## {part}\n")
            for number, row in enumerate(getattr(tables, part)()):
                cells = [f"{x:#.3g}" if isinstance(x, float) else str(x) for x in row]
                print(
                    f"| {' | '.join(cells)} |" + f"\n{'|---' * len(row)}|" * (number == 0),
                    flush=True,
                )


if __name__ == "__main__":
    main()
