"""One function for each command. Each imports what it needs, so that none pays for another."""

import functools
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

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
    from parakeet.checkpoints.catalogue import DEFAULT_VOCODER
    from parakeet.synthesis.files import vocode_files

    source = DEFAULT_VOCODER if args.model is None else args.model
    load = functools.partial(
        parakeet.load, source, args.device, args.engine, args.precision, args.threads
    )
    options = {"seed": args.seed, "sigma": args.sigma, "steps": args.steps}
    _print_paths(vocode_files(args.inputs, args.output, load, **options))


def mel(args: Namespace) -> None:
    """Save the mels of recordings, in a model's own recipe."""
    from parakeet.checkpoints.catalogue import DEFAULT_VOCODER
    from parakeet.checkpoints.sources import open_model
    from parakeet.synthesis.files import mel_files

    model = open_model(DEFAULT_VOCODER if args.model is None else args.model)
    _print_paths(mel_files(args.inputs, args.output, model.config.data.recipe))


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


def _print_paths(paths: Iterable[Path]) -> None:
    from tqdm import tqdm

    for path in paths:
        tqdm.write(str(path).encode(errors="replace").decode())
