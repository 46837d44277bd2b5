import json
import shutil

import numpy as np
import paddle
import pytest
import soundfile

import parakeet
from parakeet import ParakeetError
from parakeet.alignment import search_durations
from parakeet.checkpoints.sources import open_model
from parakeet.models.glow_tts import sampler as glow_sampler
from parakeet.modules.gaussian import log_densities
from tests.support import ENGINES, REFERENCE, case

GLOWS = ["glow-tts", "glow-tts-speakers", "glow-tts-dvectors"]
VOICES = [*GLOWS, "align-tts"]


def speaker_of(arrays):
    return int(arrays["speaker"]) if "speaker" in arrays else arrays.get("d_vector")


def opened(name):
    """The network, the case, and its speaker as a tensor."""
    model, arrays = open_model(REFERENCE / name), case(name)
    network = model.network()
    network.eval()
    vector = (
        model.weights["speakers.weight"][arrays["speaker"]]
        if "speaker" in arrays
        else arrays.get("d_vector")
    )
    return network, arrays, [] if vector is None else [paddle.to_tensor(vector[None, :, None])]


def batched(array, spare=0):
    """With a batch axis and junk after the end, and the mask."""
    padded = np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, spare)], constant_values=3)
    mask = (np.arange(padded.shape[-1]) < array.shape[-1]).astype(np.float32)
    return paddle.to_tensor(padded[None]), paddle.to_tensor(mask[None, None])


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("name", VOICES)
def test_synthesis_matches_coqui(name, engine):
    voice, arrays = parakeet.load(REFERENCE / name, engine=engine, precision="fp32"), case(name)
    assert ("compiled" in voice.engine) == (engine == "auto")
    assert voice.encode(str(arrays["text"])) == arrays["ids"].tolist()
    made = voice.infer(arrays["ids"], speaker_of(arrays), noise_scale=0.0)
    np.testing.assert_array_equal(made.durations, arrays["durations"])
    np.testing.assert_allclose(made.mel, arrays["mel"], atol=1e-4)
    assert len(made.audio) == 256 * made.mel.shape[1]


@pytest.mark.parametrize("name", VOICES)
def test_log_durations_match_coqui_whatever_the_padding(name):
    network, arrays, speaker = opened(name)
    found = network.encode(*batched(arrays["ids"], 5), *speaker)[0, -1, :-5].numpy()
    np.testing.assert_allclose(found, arrays["log_durations"], atol=1e-4)


@pytest.mark.parametrize("name", GLOWS)
def test_glows_forward_pass_matches_coqui_and_is_undone(name):
    network, arrays, speaker = opened(name)
    mel, mask = batched(arrays["target_mel"], 6)
    z, log_det = network(mel, mask, *speaker)
    np.testing.assert_allclose(z[0, :, :-6].numpy(), arrays["z"], atol=1e-4)
    np.testing.assert_allclose(log_det.item(), arrays["log_det"], rtol=1e-4)
    np.testing.assert_allclose(
        network.decode(z, mask, *speaker).numpy(), (mel * mask).numpy(), atol=1e-4
    )
    scores = log_densities(z[:, :, :-6], network.encode(*batched(arrays["ids"]), *speaker)[:, :-1])
    durations = search_durations(scores, *(paddle.to_tensor([n]) for n in scores.shape[1:]))
    np.testing.assert_array_equal(durations[0].numpy(), arrays["searched_durations"])


def test_glows_chunks_equal_the_whole(monkeypatch):
    voice, ids = parakeet.load(REFERENCE / "glow-tts", engine="paddle"), case("glow-tts")["ids"]
    whole = voice.infer(ids, speed=0.2, noise_scale=0.5).mel
    monkeypatch.setattr(glow_sampler, "CHUNK_STEPS", 20)
    np.testing.assert_allclose(voice.infer(ids, speed=0.2, noise_scale=0.5).mel, whole, atol=1e-4)


@pytest.mark.parametrize("name", ["glow-tts", "align-tts"])
def test_speed_and_the_shortest_and_longest_sentences(name):
    voice, ids = parakeet.load(REFERENCE / name, engine="paddle"), case(name)["ids"]
    assert voice.infer(ids, speed=0.5).durations.sum() == 2 * voice.infer(ids).durations.sum()
    assert len(voice.infer(ids[:1], max_frames=1).audio) in (256, 512)
    assert voice.infer(np.tile(ids, 9), speed=0.1).mel.shape[1] > 5000


@pytest.mark.parametrize(
    ("vocoder", "rate"), [(None, 22050), ("waveflow", 22050), ("wavegrad-b", 24000)]
)
def test_glow_speaks_through_any_vocoder_with_timestamps(cli, tmp_path, vocoder, rate):
    flags = ["--model", REFERENCE / "glow-tts", "--engine", "paddle", "-o", tmp_path / "a.wav"]
    flags += ["--vocoder", REFERENCE / vocoder] if vocoder else []
    flags += ["--speed", 2]
    result = cli("say", "Hi there. Go on", *flags, "--timestamps", tmp_path / "a.json")
    assert result.status == 0, result.err
    info, words = soundfile.info(tmp_path / "a.wav"), json.loads((tmp_path / "a.json").read_text())
    assert info.samplerate == rate
    assert [word["text"] for word in words] == ["Hi", "there.", "Go", "on"]
    assert words[-1]["end"] == pytest.approx(info.duration, abs=0.01)


def test_a_vocoder_that_does_not_fit_is_refused(voice_file):
    with pytest.raises(ParakeetError, match="50 to 7600 Hz, but 0 to 11025"):
        parakeet.load(REFERENCE / "glow-tts", vocoder=REFERENCE / "wavegrad")
    with pytest.raises(ParakeetError, match="takes no vocoder"):
        parakeet.load(voice_file, vocoder="griffin-lim")
    with pytest.raises(ParakeetError, match="is a voice"):
        parakeet.load(REFERENCE / "glow-tts", vocoder=voice_file)


def test_an_old_glow_config_is_read(tmp_path):
    folder = shutil.copytree(REFERENCE / "glow-tts", tmp_path / "old")
    settings = json.loads((folder / "config.json").read_text())
    for old, new in (("enc", "encoder"), ("dec", "decoder"), ("dp", "duration_predictor")):
        settings[f"hidden_channels_{new}"] = settings.pop(f"hidden_channels_{old}")
    del settings["audio"]["log_func"], settings["model_args"]
    (folder / "config.json").write_text("// as released\n" + json.dumps(settings))
    config = open_model(folder).config
    assert config.model == open_model(REFERENCE / "glow-tts").config.model
    assert config.data.mel_floor == 1e-5


def test_other_encoders_are_refused_by_name(tmp_path):
    folder = shutil.copytree(REFERENCE / "glow-tts", tmp_path / "other")
    text = (folder / "config.json").read_text().replace("rel_pos_transformer", "gated_conv")
    (folder / "config.json").write_text(text)
    with pytest.raises(ParakeetError, match="gated_conv"):
        open_model(folder)
