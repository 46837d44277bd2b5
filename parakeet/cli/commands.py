"""One function for each command. Each imports what it needs, so that none pays for another."""

from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import parakeet


def train(args: Namespace) -> int:
    """Train a model on a corpus. The same command again resumes the run."""
    from parakeet.engine.devices import choose_device
    from parakeet.training.cluster import Cluster, launch
    from parakeet.training.train import train

    cluster = Cluster()
    if args.nprocs > 1 and cluster.size == 1:
        return launch(args.argv, args.nprocs, choose_device(args.device))
    opts = args.opts + (["training.precision", args.precision] if args.precision else [])
    status = train(
        args.kind, args.data, args.output, args.config, opts, args.init, args.device, args.threads
    )
    if status == 0 and cluster.leads:
        print(args.output)
    return status


def board(args: Namespace) -> None:
    """Show a run's curves, audio and spectrograms in VisualDL."""
    from parakeet.training.board import board_server

    server = board_server(args.folder, args.port)
    print(f"VisualDL is at http://{server.host}:{server.port}/ (Ctrl-C stops it)", flush=True)
    server.serve_forever()


def vocode(args: Namespace) -> None:
    """Turn mels into audio, or analyse and resynthesize recordings."""
    from parakeet.synthesis.files import vocode_files
    from parakeet.synthesis.loading import open_vocoder
    from parakeet.synthesis.vocoder import Vocoder

    def load() -> Vocoder:
        runtime = _runtime(args)
        return Vocoder(open_vocoder(args.model), runtime)

    options = {"seed": args.seed, "sigma": args.sigma, "steps": args.steps}
    _print_paths(vocode_files(args.inputs, args.output, load, **options))


def say(args: Namespace) -> None:
    """Speak a text."""
    from parakeet.synthesis.loading import open_voice
    from parakeet.synthesis.speaking import STANDARD, say_to_file, text_to_say
    from parakeet.synthesis.voice import Voice

    def load() -> Voice:
        runtime = _runtime(args)
        return Voice(open_voice(args.model), runtime)

    names = ("speaker", "speed", "seed", "noise_scale", "duration_noise_scale", "max_frames")
    options = {name: getattr(args, name) for name in names}
    text = text_to_say(args.text, args.file)
    if args.file and args.timestamps and args.file.resolve() == args.timestamps.resolve():
        raise parakeet.ParakeetError(f"{args.file} is the input, and would be overwritten")
    say_to_file(text, args.output, args.timestamps, args.raw, load, **options)
    if args.output != STANDARD:
        _print_paths([args.output])


def mel(args: Namespace) -> None:
    """Save the mels of recordings, in a model's own recipe."""
    from parakeet.synthesis.files import mel_files
    from parakeet.synthesis.loading import open_vocoder

    _print_paths(mel_files(args.inputs, args.output, open_vocoder(args.model).config.data.recipe))


def convert(args: Namespace) -> None:
    """Save any model as one safetensors file."""
    from parakeet.checkpoints.sources import convert

    convert(args.source, args.output)
    print(args.output)


def models(args: Namespace) -> None:
    """List the models that are known by name."""
    from parakeet.checkpoints.catalogue import CATALOGUE

    rows = [("name", "size", "licence", "where", "what")]
    rows += [(name, e.size, e.licence, e.whereabouts, e.about) for name, e in CATALOGUE.items()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def doctor(args: Namespace) -> int:
    """Show versions and devices, and test each model on the GPU against the CPU."""
    from parakeet.training.doctor import examine

    failed = False
    for finding in examine(args.device):
        print(f"{'ok' if finding.healthy else 'FAILED':6} {finding.subject}: {finding.detail}")
        failed |= not finding.healthy
    return int(failed)


def _runtime(args: Namespace) -> Any:
    from parakeet.engine.runtime import Runtime

    return Runtime.choose(args.device, args.engine, args.precision, args.threads)


def _print_paths(paths: Iterable[Path]) -> None:
    from tqdm import tqdm

    for path in paths:
        tqdm.write(str(path).encode(errors="replace").decode())
