"""The search and the sum, which take the same arguments and range over the same paths."""

import itertools
import math
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import paddle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from paddle import to_tensor

from parakeet import ParakeetError
from parakeet.alignment import expand, forward_sum, generate_attn, search_durations
from tests.support import REFERENCE, ROOT, needs_gpu, run

both = pytest.mark.parametrize("function", [search_durations, forward_sum])


@st.composite
def batches(draw):
    """Scores with junk around them, and their lengths."""
    sizes = st.tuples(st.integers(1, 9), st.integers(0, 4))
    tokens, spare = np.array(draw(st.lists(sizes, min_size=1, max_size=3))).T
    frames = tokens + spare
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    shape = len(tokens), tokens.max() + rng.integers(2), frames.max() + rng.integers(2)
    junk = draw(st.sampled_from([[np.nan, np.inf, -np.inf], [1e30, -1e30, 0], [-np.inf, 9]]))
    scores = rng.choice(junk, shape).astype(np.float32)
    scale = draw(st.sampled_from([1, 1000]))
    for item, size in enumerate(zip(tokens, frames, strict=True)):
        scores[item, : size[0], : size[1]] = rng.normal(0, scale, size)
    return scores, tokens, frames


def every_path(scores, tokens, frames):
    """Each path as its token at each frame, and each path's total."""
    cuts = itertools.combinations(range(1, frames), tokens - 1)
    paths = np.array([np.repeat(np.arange(tokens), np.diff([0, *cut, frames])) for cut in cuts])
    return paths, scores[paths, np.arange(frames)].sum(1, dtype=np.float64)


def planted(batch, tokens, frames, seed=0):
    """Scores whose best token at each frame lies on one path; lengths; that path's durations."""
    rng = np.random.default_rng(seed)
    durations = 1 + rng.multinomial(frames - tokens, np.full(tokens, 1 / tokens), batch)
    scores = rng.random((batch, tokens, frames), np.float32) - 200
    for item, row in enumerate(durations):
        scores[item, np.repeat(np.arange(tokens), row), np.arange(frames)] += 1.5
    return to_tensor(scores), to_tensor([tokens] * batch), to_tensor([frames] * batch), durations


def whole(scores):
    """The arguments for one item with no padding."""
    scores = to_tensor(scores[None], stop_gradient=False)
    return scores, to_tensor([scores.shape[1]]), to_tensor([scores.shape[2]])


def test_the_search_equals_coquis():
    case = np.load(REFERENCE / "alignment/case.npz")
    arguments = [to_tensor(case[name]) for name in ("scores", "token_lengths", "frame_lengths")]
    assert_array_equal(search_durations(*arguments).numpy(), case["durations"], strict=True)
    assert_array_equal(arguments[0].numpy(), case["scores"])


@given(batches())
def test_the_search_finds_the_best_of_all_paths(batch):
    found = search_durations(*map(to_tensor, batch)).numpy()
    for durations, *item in zip(found, *batch, strict=True):
        paths, totals = every_path(*item)
        assert_array_equal(durations, np.bincount(paths[totals.argmax()], minlength=len(durations)))


@pytest.mark.parametrize("shape", [(1, 2000, 10_000), (7, 150, 2000), (2, 300, 300), (2, 1, 50)])
def test_the_search_finds_a_planted_path(shape):
    *arguments, durations = planted(*shape)
    assert_array_equal(search_durations(*arguments).numpy(), durations)


@pytest.mark.parametrize("score", [0, -1e12, -np.inf])
def test_among_equal_paths_the_search_moves_on_early(score):
    assert search_durations(*whole(np.full((5, 9), score, np.float32))).tolist() == [[1] * 4 + [5]]


def test_threads_may_search_at_once():
    cases = [planted(4, 200, 1500, seed) for seed in range(4)] * 3
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda case: search_durations(*case[:3]).numpy(), cases))
    assert_array_equal(found, [case[3] for case in cases])


def test_only_the_search_imports_numba():
    code = """
import sys, paddle
from parakeet.alignment import *
arguments = paddle.ones([1, 2, 3]), paddle.to_tensor([2]), paddle.to_tensor([3])
forward_sum(*arguments), expand(arguments[0], paddle.ones([1, 3]))
print("numba" in sys.modules)
search_durations(*arguments)
print("numba" in sys.modules)
"""
    result = run(sys.executable, "-c", code, cwd=ROOT)
    assert result.out.split() == ["False", "True"], result.err


@given(batches())
def test_the_sum_and_its_gradient_cover_all_paths(batch):
    scores = to_tensor(batch[0], stop_gradient=False)
    found = forward_sum(scores, *map(to_tensor, batch[1:]))
    weights = np.arange(len(scores), dtype=np.float32) - 1.5
    (found * to_tensor(weights)).sum().backward()
    for index, item in enumerate(zip(*batch, strict=True)):
        paths, totals = every_path(*item)
        total = np.logaddexp.reduce(totals)
        assert found[index].item() == pytest.approx(total, rel=1e-6, abs=1e-6)
        shares = np.zeros(item[0].shape)
        for path, share in zip(paths, np.exp(totals - total), strict=True):
            shares[path, np.arange(len(path))] += share
        assert_allclose(scores.grad[index].numpy(), weights[index] * shares, atol=1e-6)


def test_a_long_sum_counts_the_paths_and_keeps_its_precision():
    tokens, frames = 150, 1500
    scores, *lengths = whole(np.full((tokens, frames), -300, np.float32))
    total = forward_sum(scores, *lengths)
    total.backward()
    expected = math.log(math.comb(frames - 1, tokens - 1)) - 300 * frames
    assert total.item() == pytest.approx(expected, rel=1e-7)
    assert_allclose(scores.grad.sum(1).numpy(), 1, rtol=1e-4)
    assert_allclose(scores.grad.sum(2).numpy(), frames / tokens, rtol=1e-4)


@pytest.mark.parametrize("never", [-np.inf, np.finfo(np.float32).min, -1e9])
def test_very_low_scores_forbid_cells(never):
    values = np.random.default_rng(0).normal(size=(4, 9)).astype(np.float32)
    values[0, 2:] = values[2, 3] = values[3, 4:7] = never
    paths, totals = every_path(values, 4, 9)
    scores, *lengths = whole(values)
    assert_array_equal(search_durations(scores, *lengths)[0], np.bincount(paths[totals.argmax()]))
    total = forward_sum(scores, *lengths)
    total.backward()
    assert total.item() == pytest.approx(np.logaddexp.reduce(totals), rel=1e-6)
    assert_allclose(scores.grad.numpy()[0][values == never], 0, atol=1e-30)
    assert_allclose(scores.grad.sum(1).numpy(), 1, rtol=1e-6)


def test_a_sum_of_a_view_bears_two_backward_passes():
    values = np.random.default_rng(0).normal(size=(7, 3)).astype(np.float32)
    by_frame, frames, tokens = whole(values)
    total = forward_sum(by_frame.transpose([0, 2, 1]), tokens, frames)
    total.backward(retain_graph=True)
    total.backward()
    assert_allclose(by_frame.grad.sum(2).numpy(), 2, rtol=1e-6)


def test_a_sum_over_no_paths_is_minus_infinity_with_no_gradient():
    values = np.zeros((3, 6), np.float32)
    values[1] = -np.inf
    scores, *lengths = whole(values)
    total = forward_sum(scores, *lengths)
    total.backward()
    assert total.item() == -np.inf
    assert_array_equal(scores.grad.numpy(), 0)


@both
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
def test_scores_may_be_views_of_any_precision(function, dtype):
    values = to_tensor(np.random.default_rng(0).integers(-9, 9, (2, 12, 5)), "float32")
    lengths = to_tensor([5, 3], "int32"), to_tensor([12, 8], "int32")
    expected = function(values.transpose([0, 2, 1]).contiguous(), *lengths)
    found = function(values.astype(dtype).transpose([0, 2, 1]), *lengths)
    assert_allclose(found.numpy(), expected.numpy(), rtol=1e-6)


@both
@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("place", [(1, 2, 3), (1, 0, 6), (1, 4, 0)])
def test_a_bad_score_is_named_even_off_every_path(function, value, place):
    scores = np.zeros((2, 5, 7), np.float32)
    scores[0, 4, 6] = np.nan
    scores[place] = value
    with pytest.raises(ParakeetError) as error:
        function(to_tensor(scores), to_tensor([2, 5]), to_tensor([4, 7]))
    assert f"scores{list(place)} is {value}" in str(error.value)


@both
@pytest.mark.parametrize(
    ("tokens", "frames", "message"),
    [
        ([2, 4], [6, 3], r"item 1 has more tokens \(4\) than frames \(3\)"),
        ([2, 5], [6, 6], r"token_lengths\[1\] is 5; it must be from 1 to 4"),
        ([2, 2], [7, 6], r"frame_lengths\[0\] is 7; it must be from 1 to 6"),
        ([0, 2], [6, 6], r"token_lengths\[0\] is 0"),
        ([2, 2], [6.0, 2.5], r"frame_lengths\[1\] is 2.5"),
        ([2], [6, 6], "token_lengths has shape .* batch = 2, as in scores"),
    ],
)
def test_bad_lengths_are_named(function, tokens, frames, message):
    with pytest.raises(ParakeetError, match=message):
        function(paddle.zeros([2, 4, 6]), to_tensor(tokens), to_tensor(frames))


@needs_gpu
def test_a_gpu_keeps_its_tensors_and_agrees_with_the_cpu():
    def results(place):
        scores, *lengths = (to_tensor(x.numpy(), place=place) for x in planted(3, 20, 90)[:3])
        scores.stop_gradient = False
        durations, total = search_durations(scores, *lengths), forward_sum(scores, *lengths)
        frames = expand(scores[:, :, :20], durations)
        (total.sum() + frames.sum()).backward()
        return durations, total, frames, generate_attn(durations, durations > 0), scores.grad

    for found, expected in zip(results("gpu:0"), results("cpu"), strict=True):
        assert found.place.is_gpu_place()
        assert_allclose(found.numpy(), expected.numpy(), rtol=1e-5, atol=1e-5)
