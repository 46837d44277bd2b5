"""The examples' scripts: the commands, under the original Parakeet's flags."""

import argparse
import sys
from pathlib import Path

from parakeet.audio.files import is_foreign_audio
from parakeet.cli.main import main


def vocode_script(description: str, model: str) -> int:
    args, flags = _parse(description, "a .npy mel, audio, or a folder of them", model)
    return main(["vocode", f"--output={args.output}", *flags, "--", args.input])


def say_script(description: str, model: str | None) -> int:
    args, flags = _parse(description, "a UTF-8 text file", model, required=model is None)
    wav = Path(args.output, f"{Path(args.input).stem}.wav")
    if is_foreign_audio(wav):  # a corpus keeps a.wav beside a.txt
        sys.exit(f"error: {wav} is not Parakeet's output, and would be overwritten")
    return main(["say", f"--file={args.input}", f"--output={wav}", *flags])


def align_script(description: str) -> int:
    args, flags = _parse(description, "a corpus", None)
    return main(["align", f"--data={args.input}", f"--output={args.output}", *flags])


def _parse(
    description: str, inputs: str, model: str | None, required: bool = False
) -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--input", required=True, help=inputs)
    parser.add_argument("--output", required=True, help="a folder for the results")
    parser.add_argument(
        "--checkpoint_path", default=model, required=required, help="a name, file or run"
    )
    args, others = parser.parse_known_args()
    return args, [f"--model={args.checkpoint_path}"] * (args.checkpoint_path is not None) + others
