"""The commands' arguments and help."""

import argparse
from collections.abc import Callable
from pathlib import Path

import parakeet
from parakeet.cli import commands

SOURCE_HELP = "a catalogue name, a checkpoint, a run folder, or another project's checkpoint"


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="parakeet", description=parakeet.__doc__)
    parser.add_argument("--version", action="version", version=f"parakeet {parakeet.__version__}")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)

    def command(run: Callable[[argparse.Namespace], int | None]) -> argparse.ArgumentParser:
        subparser = subparsers.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        subparser.set_defaults(run=run)
        return subparser

    train = command(commands.train)
    train.add_argument(
        "kind", metavar="MODEL", help="waveflow, wavegrad, align-tts, glow-tts, vits or aligner"
    )
    _add_training(train)

    board = command(commands.board)
    board.add_argument("folder", metavar="RUN", type=Path, help="a run, or a folder of runs")
    board.add_argument("--port", type=int, default=8040, help="default: 8040; 0 takes a free one")

    vocode = command(commands.vocode)
    _add_files(vocode, ".npy mels, audio files, or folders of them", "<stem>.wav")
    vocode.add_argument(
        "--mel-from",
        metavar="SOURCE",
        help="the model, or Coqui config.json, whose recipe made the mels",
    )
    _add_vocoding(vocode)

    _add_speaking(command(commands.say))

    _add_files(command(commands.mel), "audio files, or folders of them", "<stem>.npy")

    _add_aligning(command(commands.align))

    check = command(commands.check)
    check.add_argument("data", type=Path, metavar="CORPUS", help="a folder of recordings")
    check.add_argument("--model", metavar="SOURCE", help="the model that --init will name, if any")
    check.add_argument("--language", metavar="L", help="an espeak-ng voice; default: en-us")
    _add_columns(check)

    _add_evaluating(command(commands.evaluate))
    _add_tuning(command(commands.tune))

    for run, name in ((commands.convert, "FILE.safetensors"), (commands.export, "FILE.onnx")):
        saving = command(run)
        saving.add_argument("source", metavar="SOURCE", help=SOURCE_HELP)
        saving.add_argument("-o", "--output", type=Path, required=True, metavar=name)

    command(commands.models)
    _add_device(command(commands.doctor))
    return parser


def _add_training(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    _add_corpus(parser)
    add("--output", "-o", type=Path, required=True, metavar="RUN", help="the run's folder")
    add("--config", type=Path, metavar="FILE", help="YAML; the default is the paper's recipe")
    add(
        "--opts",
        nargs="+",
        action="extend",
        default=[],
        metavar="KEY VALUE",
        help="settings that override the config, as in: training.lr 1e-3 data.batch_size 4",
    )
    add("--init", metavar="SOURCE", help="a model to fine-tune; it decides the network")
    add(
        "--nprocs",
        type=_count,
        metavar="N",
        help="one for each GPU; on a CPU, default: up to one a core",
    )
    add("--precision", choices=["auto", "fp32"], help="auto is mixed precision on a GPU")
    _add_device(parser)
    _add_threads(parser)


def _add_vocoding(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--sigma", type=float, metavar="S", help="WaveFlow's noise; default: the checkpoint's")
    add("--steps", type=int, metavar="N", help="WaveGrad's steps or Griffin-Lim's iterations")
    _add_running(parser)


def _add_speaking(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("text", nargs="?", metavar="TEXT", help="without it or --file, standard input is read")
    add("-o", "--output", type=Path, required=True, metavar="OUT.wav", help="- is standard output")
    add("--file", type=Path, metavar="F", help="a UTF-8 text file to read")
    add("--model", metavar="SOURCE", help=f"{SOURCE_HELP}; default: en_US-ljspeech-medium")
    add("--vocoder", metavar="SOURCE", help="for AlignTTS and Glow-TTS; default: griffin-lim")
    add("--speaker", metavar="S", help="a name, an id, or a .npy file with a d-vector")
    add("--speed", type=float, default=1.0, metavar="X", help="2 is twice as fast; default: 1")
    add("--timestamps", type=Path, metavar="F", help="each word's times, as .json, .srt or .vtt")
    add("--noise-scale", type=float, metavar="X", help="how much the sound varies")
    add("--duration-noise-scale", type=float, metavar="X", help="how much the rhythm varies")
    add("--max-frames", type=int, metavar="N", help="cuts each sentence off there")
    add("--raw", action="store_true", help="with `-o -`, streams 16-bit samples with no header")
    _add_running(parser)


def _add_aligning(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    _add_corpus(parser)
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="gets TextGrids and tables")
    add("--model", metavar="SOURCE", help="an aligner; default: aligner-en")
    add("--language", metavar="L", help="an espeak-ng voice; one that is not English is learnt")
    add("--no-adapt", dest="adapt", action="store_false", help="use the model just as it is")
    _add_columns(parser)
    frames = "of the frames in durations.txt; default: %(default)s"
    add("--sample-rate", type=_large_count, default=22050, metavar="HZ", help=frames)
    add("--hop-length", type=_large_count, default=256, metavar="N", help=frames)
    _add_device(parser)
    _add_threads(parser)


def _add_evaluating(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    _add_corpus(parser)
    add("--model", metavar="SOURCE", help=f"{SOURCE_HELP}; default: waveflow-mini")
    add("--clips", type=_large_count, default=32, metavar="N", help="at most; default: 32")
    add("--json", action="store_true", help="print JSON, with each clip's scores")
    add("--html", type=Path, metavar="FILE", help="a page of spectrograms and audio to compare")
    _add_vocoding(parser)


def _add_tuning(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    _add_corpus(parser)
    add("--model", required=True, metavar="SOURCE", help="a WaveGrad")
    add("--steps", type=int, default=6, metavar="N", help="from 2 to 1000; default: 6")
    add("-o", "--output", type=Path, required=True, metavar="FILE.safetensors")
    add("--trials", type=_count, default=150, metavar="N", help="schedules to try; default: 150")
    _add_running(parser)


def _add_columns(parser: argparse.ArgumentParser) -> None:
    what = "the metadata's columns, as data.columns names them"
    parser.add_argument("--columns", nargs="+", default=[], metavar="NAME", help=what)


def _add_corpus(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data", type=Path, required=True, metavar="CORPUS", help="a folder of recordings"
    )


def _add_running(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--seed", type=int, default=0, metavar="N", help="of the noise; default: 0")
    add("--engine", choices=["auto", "paddle"], default="auto", help="auto compiles for a CPU")
    add("--precision", choices=["auto", "fp32"], default="auto", help="auto allows bfloat16")
    _add_device(parser)
    _add_threads(parser)


def _add_files(parser: argparse.ArgumentParser, inputs: str, name: str) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help=inputs)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="OUT",
        help=f"a folder that gets {name}, or a file name for one input",
    )
    parser.add_argument("--model", metavar="SOURCE", help=f"{SOURCE_HELP}; default: waveflow-mini")


def _add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", default="auto", help="auto, cpu, gpu or gpu:N; default: auto")


def _add_threads(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--threads", type=_count, metavar="N", help="default: the usable cores")


def _count(text: str, most: int = 1024) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= most:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to {most}")
    return int(text)


def _large_count(text: str) -> int:
    return _count(text, 10**6)
