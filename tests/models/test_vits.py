import functools

import numpy as np
import paddle
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parakeet.audio.signal import windows
from parakeet.models import VITS
from parakeet.models.registry import new_network
from parakeet.models.vits.durations import transform
from parakeet.models.vits.spline import BINS, Spline
from parakeet.modules.gaussian import log_densities
from tests.voices import tiny_voice


def normal(*shape, seed=0):
    return paddle.to_tensor(np.random.default_rng(seed).standard_normal(shape, np.float32))


@pytest.fixture(scope="module")
def network():
    network = tiny_voice(scaffold=True).network()
    network.eval()
    return network


@given(st.integers(0, 1000))
def test_a_spline_inverts_and_knows_its_slope(seed):
    spline = Spline(*(0.5 * normal(1, n, seed=seed + n + i) for i, n in enumerate([BINS, BINS, 9])))
    x = paddle.linspace(-7, 7, 57)
    y, log_slope = spline.forward(x)
    np.testing.assert_allclose(spline.inverse(y).numpy(), x.numpy(), atol=1e-3)
    rise = (spline.forward(x + 1e-3)[0] - spline.forward(x - 1e-3)[0]) / 2e-3
    np.testing.assert_allclose(log_slope.exp().numpy(), rise.numpy(), rtol=0.05)
    np.testing.assert_array_equal(y.numpy()[:8], x.numpy()[:8])


def test_a_new_splines_slopes_can_learn():
    slopes = paddle.to_tensor(np.zeros((1, BINS - 1), np.float32), stop_gradient=False)
    flat = paddle.zeros([1, BINS])
    Spline(flat, flat, slopes).forward(paddle.linspace(-4.9, 4.9, 33))[1].sum().backward()
    assert slopes.grad.numpy().all()


def test_the_flow_inverts(network):
    z, mask = normal(2, 8, 20), paddle.ones([2, 1, 20])
    flowed = network.flow(z, mask, None)
    assert (flowed - z).abs().max() > 0.01
    np.testing.assert_allclose(network.latent(flowed, mask).numpy(), z.numpy(), atol=1e-5)


def test_sampling_durations_undoes_the_flow_that_training_fits(network):
    predictor, first = network.duration_predictor, network.scaffold.durations.first_coupling
    hidden, mask, pair = normal(1, 8, 9), paddle.ones([1, 1, 9]), normal(1, 2, 9, seed=1)
    context = predictor.context(hidden, mask, None)
    noise, _ = transform(pair, mask, context, predictor.affine, [first, *predictor.couplings])
    found = predictor(hidden, mask, None, noise)
    np.testing.assert_allclose(found.numpy(), pair[:, :1].numpy(), atol=1e-3)


def test_the_duration_bound_estimates_a_probability():
    """Its exponential is an importance weight for p(duration), so over all durations it sums to 1.

    The posterior is made wide and the splines straight, or the weights would vary too much.
    """
    network = new_network("vits", tiny_voice().config, scaffold=True)
    network.scaffold.durations.affine.log_scale.set_value(np.float32([[0.7], [0.3]]))
    network.duration_predictor.affine.log_scale.set_value(np.float32([[0.4], [0.1]]))
    network.duration_predictor.affine.shift.set_value(np.float32([[-2], [0.2]]))
    durations = paddle.arange(1, 61, dtype="float32").repeat_interleave(100).reshape([-1, 1, 1])
    mask, context = paddle.ones([6000, 1, 1]), paddle.zeros([6000, 8, 1])
    paddle.seed(0)
    with paddle.no_grad():
        errors = network.scaffold.durations(network.duration_predictor, context, durations, mask)
    weights = np.exp(-errors.numpy().reshape(60, 100))
    assert weights.mean(axis=1).sum() == pytest.approx(1, abs=0.1)


def test_padding_changes_nothing(network):
    ids, noise = paddle.to_tensor([[3, 1, 4, 1, 5, 9, 2, 6]]), normal(1, 2, 8)
    alone = network.encode(ids[:, :3], paddle.ones([1, 1, 3]), noise[:, :, :3])
    padded = network.encode(ids, paddle.to_tensor([[[1.0] * 3 + [0.0] * 5]]), noise)
    np.testing.assert_allclose(padded.numpy()[:, :, :3], alone.numpy(), atol=1e-5)


@pytest.mark.parametrize("pairs", [False, True])
def test_the_stated_reaches_cover_all_that_a_frame_touches(pairs):
    model = tiny_voice(block_pairs=pairs, flow_dilation_rate=2)
    network, config = model.network(), model.config.model
    flow = functools.partial(network.latent, mask=paddle.ones([1, 1, 61]))
    for run, reach in ((flow, config.flow_reach), (network.decode, config.decoder_reach)):
        z = normal(1, 8, 61)
        z[:, :, 30] = float("nan")
        touched = np.isnan(run(z).numpy()).reshape(-1, 61, 1 if run is flow else 256)
        frames = np.flatnonzero(touched.any(axis=(0, 2)))
        assert reach - 2 <= np.abs(frames - 30).max() <= reach


@given(st.integers(1, 900), st.integers(0, 40), st.booleans())
def test_windows_keep_each_frame_once_with_its_context(frames, context, hurry):
    every, kept = np.arange(frames), []
    for chunk in windows(frames, (48, 96, 192), context, hurry):
        kept.append(own := every[chunk.window][chunk.kept])
        assert chunk.window.start <= max(own[0] - context, 0)
        assert min(own[-1] + context, frames - 1) < chunk.window.stop <= frames
    np.testing.assert_array_equal(np.concatenate(kept), every)


def test_alignment_scores_are_log_densities():
    z, prior = normal(1, 4, 5), 0.5 * normal(1, 8, 3, seed=1)
    mean, log_scale = np.split(prior.numpy()[0, :, :, None], 2)
    density = np.exp(-0.5 * ((z.numpy()[0, :, None] - mean) / np.exp(log_scale)) ** 2 - log_scale)
    expected = np.log(density / np.sqrt(2 * np.pi)).sum(axis=0)
    np.testing.assert_allclose(log_densities(z, prior).numpy()[0], expected, atol=1e-4)


def test_the_papers_model_has_its_size():
    assert sum(p.numel().item() for p in VITS().parameters()) == pytest.approx(28.4e6, rel=0.02)
