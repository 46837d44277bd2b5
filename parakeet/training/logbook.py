"""Writes what VisualDL shows."""

import struct
import time
from pathlib import Path
from typing import BinaryIO

import numpy as np
from google.protobuf.message import DecodeError
from matplotlib import colormaps
from visualdl.component import base_component as records
from visualdl.proto.record_pb2 import Record

from parakeet.audio.mel import FLOOR, MelRecipe
from parakeet.training.tasks import Preview

LENGTH = struct.Struct("<Q")


class Logbook:
    """One file for a run's whole life, because VisualDL reads only a folder's newest.

    VisualDL's `LogWriter` writes from a thread that hides errors and holds records back for up to
    two minutes, so its records are appended here directly, each after its length.
    """

    def __init__(self, folder: Path, step: int, recipe: MelRecipe) -> None:
        """Drops what a killed run logged after `step`, which is about to be logged again."""
        self.path, self.recipe = folder / "vdlrecords.parakeet.log", recipe
        with self.path.open("ab+") as file:
            file.truncate(_end_of_step(file, step))

    def scalars(self, values: dict[str, float], step: int) -> None:
        self._append(*(records.scalar(tag, x, step, _now()) for tag, x in values.items()))

    def preview(self, name: str, preview: Preview, step: int) -> None:
        """Both sounds, and one picture: the recording's mel above the generated audio's."""
        sounds = {
            "recording": preview.recording.clip(-1, 1),
            "generated": np.nan_to_num(preview.generated).clip(-1, 1),
        }
        floor = np.log(FLOOR)
        longest = max(map(len, sounds.values()))
        padded = (np.pad(sound, (0, longest - len(sound))) for sound in sounds.values())
        top, bottom = (self.recipe.log_mel(sound)[::-1] for sound in padded)
        mels = np.vstack([top, np.full_like(top[:2], np.inf), bottom]).repeat(2, 0).repeat(2, 1)
        picture = colormaps["magma"]((mels - floor) / (2 - floor), bytes=True)[..., :3]
        rate = self.recipe.sample_rate
        self._append(
            records.image(f"{name}/recording above generated", picture, step, _now()),
            *(records.audio(f"{name}/{tag}", x, rate, step, _now()) for tag, x in sounds.items()),
        )

    def _append(self, *entries: Record) -> None:
        encoded = (entry.SerializeToString() for entry in entries)
        with self.path.open("ab") as file:
            file.write(b"".join(LENGTH.pack(len(data)) + data for data in encoded))


def _now() -> int:
    return round(time.time() * 1000)


def _end_of_step(file: BinaryIO, step: int) -> int:
    """The offset of the first record that is torn, or later than `step`."""
    size = file.seek(0, 2)
    end = file.seek(0)
    while size - end >= LENGTH.size:
        (length,) = LENGTH.unpack(file.read(LENGTH.size))
        if not 0 < length <= size - file.tell():
            break
        try:
            if Record.FromString(file.read(length)).values[0].id > step:
                break
        except (DecodeError, IndexError):
            break
        end = file.tell()
    return end
