from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from parakeet import ParakeetError
from parakeet.audio.files import read_audio
from parakeet.audio.mel import MelRecipe
from parakeet.data import features
from parakeet.data.batches import Schedule, split
from parakeet.data.corpus import Clip, read_corpus
from parakeet.data.features import Features
from tests.support import write_corpus, write_sound

RECIPE = MelRecipe()


@pytest.fixture
def folder(tmp_path):
    return write_corpus(tmp_path / "corpus", 3)


@pytest.mark.parametrize(
    "text",
    [
        "clip0|One, two.|One, two.\nclip1|Three.|Three.\n",
        "clip0|ann|One.\nclip1|bob|Two.",
        "file_name|text\nclip0|One.\nclip1|Two.",
        "\ufeffclip0|One.\r\n\r\n  clip1 | Two. ||\r\n||\r\n",
        "clip0.wav|One.\nwavs/clip1.wav|Two.",
        "./wavs/clip0|One.\nwavs\\clip1.WAV|Two.",
        "clip0\tOne, two.\nclip1\tThree, four.",
        'id,text\n"clip0","One, two."\nclip1,Three.',
        "clip0;One, two.\nclip1;Three.",
        'clip0|"One\nclip1|Two.',
        'clip0,"One\nclip1,Two.',
        "clip0\nclip1",
    ],
)
def test_metadata_as_people_save_it(folder, text):
    (folder / "metadata.csv").write_bytes(text.encode())
    assert [clip.id for clip in read_corpus(folder)] == ["clip0", "clip1"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_metadata_in_another_encoding(folder, encoding):
    (folder / "metadata.csv").write_text("clip0|Café au lait", encoding)
    with pytest.raises(ParakeetError, match=r"metadata\.csv .*save it as UTF-8"):
        read_corpus(folder)


def test_all_problems_are_listed_at_once(folder):
    (folder / "wavs/clip1.wav").write_bytes(b"")
    write_sound(folder / "wavs/clip2.flac")
    (folder / "metadata.csv").write_text("clip9|a\nclip0|b\n\nclip1|c\nclip0.wav|d\nclip2|e")
    with pytest.raises(ParakeetError) as refusal:
        read_corpus(folder)
    for part in ("1: no audio", "4: ", "is empty", "5: clip0.wav is repeated from line 2", "could"):
        assert part in str(refusal.value)


def test_any_folder_of_audio_is_a_corpus(tmp_path):
    for name in ("x/a.wav", "y/a.flac"):
        write_sound(tmp_path / name)
    assert [clip.id for clip in read_corpus(tmp_path)] == ["x/a", "y/a"]


def test_features_are_computed_once_and_follow_their_file(folder, monkeypatch):
    clip = read_corpus(folder)[0]
    audio = read_audio(clip.path).audio
    Features(clip, RECIPE)
    with monkeypatch.context() as patch:
        patch.setattr(features, "read_audio", None)
        crop = Features(clip, RECIPE).crop(2, 30)
    np.testing.assert_array_equal(crop.mel[:, :16], RECIPE.mel(audio)[:, 2:])
    np.testing.assert_array_equal(crop.audio[: 16 * 256], RECIPE.target(audio)[512:])
    assert not crop.audio[16 * 256 :].any()
    write_sound(clip.path, 1)
    assert len(Features(clip, RECIPE)) == 87
    assert len(list(folder.rglob("*.*"))) == 4


def clips(*seconds):
    return [Clip(str(i), Path(str(i)), length, 22050) for i, length in enumerate(seconds)]


@pytest.mark.parametrize(("count", "held_out"), [(1, 0), (3, 1), (13, 3), (100, 16)])
def test_small_corpora_keep_most_clips(count, held_out):
    parts = split(clips(*[5] * count), 16)
    assert (len(parts.train), len(parts.valid)) == (count - held_out, held_out)


def test_a_long_recording_is_trained_on_in_proportion():
    parts = split(clips(1800, 5, 5, 5), 16)
    schedule = Schedule(parts.train, 4, seed=0)
    epoch = Counter(e.clip.id for step in range(1, 39) for e in schedule.examples(step))
    assert epoch == {"0": 150, "2": 1, "3": 1}


def test_no_speaker_is_held_out_whole():
    names = ["ann"] * 8 + ["bob"] * 200 + ["cy"]
    parts = split([Clip(str(i), Path(), 5, 22050, speaker=x) for i, x in enumerate(names)], 16)
    assert Counter(clip.speaker for clip in parts.valid) == {"ann": 2, "bob": 14}
