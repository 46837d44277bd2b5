import numpy as np
import pytest

from parakeet.audio.files import read_audio
from parakeet.audio.pitch import median_pitch, move_pitch
from tests.support import RATE, SPEECH

AUDIO = read_audio(SPEECH / "sample-02.flac").audio


def test_the_pitch_of_a_tone():
    tone = np.sin(2 * np.pi * 150 * np.arange(RATE) / RATE).astype(np.float32)
    assert median_pitch(tone, RATE) == pytest.approx(150, abs=1)


@pytest.mark.parametrize("ratio", [0.6, 1.3])
def test_speech_moves_and_keeps_its_length_and_loudness(ratio):
    moved = move_pitch(AUDIO, RATE, ratio)
    assert median_pitch(moved, RATE) == pytest.approx(ratio * median_pitch(AUDIO, RATE), rel=0.06)
    assert len(moved) == len(AUDIO)
    assert moved.std() == pytest.approx(AUDIO.std(), rel=1e-3)
    np.testing.assert_array_equal(move_pitch(AUDIO, RATE, ratio), moved)


@pytest.mark.parametrize("audio", [np.zeros(RATE, np.float32), AUDIO[20000:20300]])
def test_what_has_no_pitch_stays(audio):
    np.testing.assert_array_equal(move_pitch(audio, RATE, 2), audio)
