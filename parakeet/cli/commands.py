"""One function for each command. Each imports what it needs, so that none pays for another."""

import sys
from argparse import Namespace
from collections.abc import Iterable, Sequence
from typing import Any

import parakeet


def train(args: Namespace) -> int:
    """Train a model on a corpus. The same command again resumes the run."""
    from parakeet.engine.devices import choose_device
    from parakeet.training.cluster import Cluster
    from parakeet.training.cluster.launcher import launch
    from parakeet.training.train import cpu_processes, train

    cluster, device, processes = Cluster(), choose_device(args.device), args.nprocs or 1
    opts = args.opts + (["training.precision", args.precision] if args.precision else [])
    if cluster.size == 1 and device == "cpu" and not (args.nprocs or args.threads):
        processes = cpu_processes(args.kind, args.output, args.config, opts, args.init)
    if cluster.size == 1 and processes > 1:
        return launch(args.argv, processes, device)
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
    from parakeet.audio.conversion import check_conversion
    from parakeet.checkpoints.sources import open_recipe
    from parakeet.synthesis.files import vocode_files
    from parakeet.synthesis.loading import open_vocoder
    from parakeet.synthesis.vocoder import Vocoder

    recipe = open_recipe(args.mel_from) if args.mel_from else None

    def load(runtime: Any) -> Vocoder:
        model = open_vocoder(args.model, recipe)
        if recipe:
            check_conversion(recipe, model.config.data.recipe, (args.mel_from, model.source))
        return Vocoder(model, runtime)

    options = {"seed": args.seed, "sigma": args.sigma, "steps": args.steps}
    _print_lines(vocode_files(args.inputs, args.output, load, _runtime(args), recipe, **options))


def say(args: Namespace) -> None:
    """Speak a text."""
    from parakeet.synthesis.loading import open_voice, start_voice
    from parakeet.synthesis.speaking import STANDARD, say_to_file, text_to_say
    from parakeet.synthesis.voice import Voice

    def load() -> Voice:
        runtime = _runtime(args)
        return start_voice(open_voice(args.model), runtime, args.vocoder)

    names = ("speaker", "speed", "seed", "noise_scale", "duration_noise_scale", "max_frames")
    options = {name: getattr(args, name) for name in names}
    text = text_to_say(args.text, args.file)
    if args.file and args.timestamps and args.file.resolve() == args.timestamps.resolve():
        raise parakeet.ParakeetError(f"{args.file} is the input, and would be overwritten")
    say_to_file(text, args.output, args.timestamps, args.raw, load, **options)
    if args.output != STANDARD:
        _print_lines([args.output])


def mel(args: Namespace) -> None:
    """Save the mels of recordings, in a model's own recipe."""
    from parakeet.checkpoints.catalogue import DEFAULT_VOCODER
    from parakeet.checkpoints.sources import open_recipe
    from parakeet.synthesis.files import mel_files

    recipe = open_recipe(DEFAULT_VOCODER if args.model is None else args.model)
    _print_lines(mel_files(args.inputs, args.output, recipe))


def align(args: Namespace) -> None:
    """Find when each word and phone of a corpus is spoken."""
    from parakeet.engine.runtime import Runtime
    from parakeet.tools.aligning import Request, align_corpus

    fields = (
        "data",
        "output",
        "model",
        "language",
        "adapt",
        "columns",
        "sample_rate",
        "hop_length",
    )
    request = Request(**{name: getattr(args, name) for name in fields})
    align_corpus(request, Runtime.choose(args.device, "auto", "auto", args.threads))
    _print_lines([args.output])


def check(args: Namespace) -> int:
    """List everything in a corpus that would stop or hurt a training run."""
    from parakeet.tools.checking import check_corpus

    count = 0
    for problem in check_corpus(args.data, args.model, args.language, args.columns):
        _print_lines([problem])
        count += 1
    print(f"{count or 'no'} problem{'s' * (count != 1)} found", file=sys.stderr)
    return int(count > 0)


def evaluate(args: Namespace) -> None:
    """Score a vocoder on a corpus, beside Griffin-Lim."""
    from parakeet.tools.evaluation import evaluate
    from parakeet.tools.report import as_json, as_rows, check_page, write_page

    if args.html:
        check_page(args.html)
    options = {"seed": args.seed, "sigma": args.sigma, "steps": args.steps}
    result = evaluate(args.data, args.model, _runtime(args), args.clips, options)
    if args.json:
        _print_lines([as_json(result)])
    else:
        _print_table(as_rows(result))
    if args.html:
        write_page(args.html, result)


def tune(args: Namespace) -> None:
    """Search a short noise schedule for a WaveGrad, and save it with the model."""
    from parakeet.tools.tuning import tune

    tune(args.data, args.model, args.steps, args.output, _runtime(args), args.seed, args.trials)
    _print_lines([args.output])


def convert(args: Namespace) -> None:
    """Save any model as one safetensors file."""
    from parakeet.checkpoints.sources import convert

    convert(args.source, args.output)
    print(args.output)


def export(args: Namespace) -> None:
    """Save any model as one ONNX file; a VITS voice also gets Piper's config."""
    from parakeet.synthesis.exporting import export

    _print_lines(export(args.source, args.output))


def models(args: Namespace) -> None:
    """List the models that are known by name."""
    from parakeet.checkpoints.catalogue import CATALOGUE

    rows = [("name", "size", "licence", "where", "what")]
    rows += [(name, e.size, e.licence, e.whereabouts, e.about) for name, e in CATALOGUE.items()]
    _print_table(rows)


def doctor(args: Namespace) -> int:
    """Show versions and devices, and test each model on the GPU against the CPU."""
    from parakeet.tools.doctor import examine

    failed = False
    for finding in examine(args.device):
        print(f"{'ok' if finding.healthy else 'FAILED':6} {finding.subject}: {finding.detail}")
        failed |= not finding.healthy
    return int(failed)


def _runtime(args: Namespace) -> Any:
    from parakeet.engine.runtime import Runtime

    return Runtime.choose(args.device, args.engine, args.precision, args.threads)


def _print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def _print_lines(lines: Iterable[object]) -> None:
    from tqdm import tqdm

    for line in lines:
        tqdm.write(str(line))
