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
        """The sounds; the recording's mel above the generated audio's; and the alignment."""
        sounds = {"recording": preview.recording.clip(-1, 1)}
        if preview.generated is not None:
            sounds["generated"] = np.nan_to_num(preview.generated).clip(-1, 1)
        longest, floor = max(map(len, sounds.values())), np.log(FLOOR)
        rows = []
        for sound in sounds.values():
            mel = self.recipe.log_mel(np.pad(sound, (0, longest - len(sound))))[::-1]
            rows += [(mel - floor) / (2 - floor), np.ones_like(mel[:2])]
        pictures = {" above ".join(sounds): np.vstack(rows[:-1])}
        if preview.path is not None:
            pictures["alignment"] = preview.path[::-1].astype(float)
        rate = self.recipe.sample_rate
        self._append(
            *(
                records.image(f"{name}/{tag}", _colours(x), step, _now())
                for tag, x in pictures.items()
            ),
            *(records.audio(f"{name}/{tag}", x, rate, step, _now()) for tag, x in sounds.items()),
        )

    def _append(self, *entries: Record) -> None:
        encoded = (entry.SerializeToString() for entry in entries)
        with self.path.open("ab") as file:
            file.write(b"".join(LENGTH.pack(len(data)) + data for data in encoded))


def _colours(values: np.ndarray) -> np.ndarray:
    return colormaps["magma"](values.repeat(2, 0).repeat(2, 1), bytes=True)[..., :3]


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
