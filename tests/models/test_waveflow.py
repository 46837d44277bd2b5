import numpy as np
import paddle
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parakeet.checkpoints.sources import open_model
from parakeet.models import WaveFlow, WaveFlowConfig, WaveFlowLoss
from tests.support import REFERENCE, random_mel, tiny_model


@pytest.mark.parametrize("name", ["waveflow", "waveflow-b"])
def test_forward_matches_paddlespeech(name):
    case, model = np.load(REFERENCE / name / "case.npz"), open_model(REFERENCE / name)
    z, log_det = model.network()(*(paddle.to_tensor(case[key][None]) for key in ("audio", "mel")))
    np.testing.assert_allclose(z.numpy()[0], case["z"], atol=1e-4)
    np.testing.assert_allclose(log_det.item(), case["log_det"], rtol=1e-4)
    loss = WaveFlowLoss(model.config.model.sigma)(z, log_det)
    np.testing.assert_allclose(loss.item(), case["loss"], atol=1e-4)


def assert_inverts(**settings):
    network = tiny_model(**settings).network()
    audio = paddle.to_tensor(np.random.default_rng(0).normal(0, 0.3, (2, 512)), "float32")
    mel = paddle.to_tensor(random_mel(4).reshape(2, 80, 2))
    with paddle.no_grad():
        z, _ = network(audio, mel)
        assert (z - audio).abs().max() > 0.1
        np.testing.assert_allclose(network.inverse(z, mel).numpy(), audio.numpy(), atol=1e-4)


@pytest.mark.parametrize("n_flows", [2, 4, 6, 8, 10])
def test_inverse_undoes_forward_for_every_even_depth(n_flows):
    assert_inverts(n_flows=n_flows)


@given(
    n_layers=st.integers(1, 10),
    n_group=st.sampled_from([8, 16, 32, 64, 128]),
    kernel_size=st.tuples(st.integers(1, 4), st.integers(1, 4)),
    audio_gain=st.sampled_from([1, 3]),
)
def test_inverse_undoes_forward_for_any_shape(**settings):
    assert_inverts(**settings)


def test_log_det_is_that_of_the_jacobian():
    network = tiny_model({"hop_length": 16}, upsample_factors=[4, 4], audio_gain=2).network()
    audio, step = np.random.default_rng(0).normal(0, 0.3, 16), 1e-2
    nudged = np.concatenate([audio + step * np.eye(16), audio - step * np.eye(16), audio[None]])
    mel = paddle.to_tensor(np.tile(random_mel(1), (33, 1, 1)))
    z, log_det = (x.numpy() for x in network(paddle.to_tensor(nudged, "float32"), mel))
    jacobian = (z[:16] - z[16:32]) / (2 * step)
    assert np.linalg.slogdet(jacobian)[1] == pytest.approx(log_det[-1], abs=1e-2)


def test_the_papers_model_has_its_size_and_starts_as_the_identity():
    network = WaveFlow()
    assert sum(p.numel().item() for p in network.parameters()) == pytest.approx(5.91e6, rel=0.01)
    audio = paddle.randn([1, 256])
    z, log_det = network(audio, paddle.to_tensor(random_mel(1)[None]))
    np.testing.assert_array_equal(z.numpy(), audio.numpy())
    assert log_det.item() == 0


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (8, [1] * 8),
        (16, [1] * 8),
        (32, [1, 2, 4, 1, 2, 4, 1, 2]),
        (64, [1, 2, 4, 8, 16, 1, 2, 4]),
        (128, [1, 2, 4, 8, 16, 32, 64, 1]),
    ],
)
def test_dilations_are_the_papers(rows, expected):
    dilations = WaveFlowConfig(model={"n_group": rows}).model.dilations
    assert dilations == [(row, 2**index) for index, row in enumerate(expected)]
