import numpy as np
import paddle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal
from paddle import to_tensor

from parakeet import ParakeetError
from parakeet.alignment import expand, generate_attn, generate_path, sequence_mask
from tests.support import REFERENCE

any_durations = arrays(np.int64, array_shapes(min_dims=2, max_dims=2), elements=st.integers(0, 4))
JUNK = [np.nan, np.inf, -3, 0.5, 7, 1e30]


def drawn(durations, frames=None):
    path = np.zeros((*durations.shape, frames or max(1, durations.sum(1).max())), np.float32)
    for item, row in enumerate(durations):
        start = 0
        for token, duration in enumerate(row):
            path[item, token, start : start + duration] = 1
            start += duration
    return path


def test_paths_equal_coquis():
    case = np.load(REFERENCE / "alignment/case.npz")
    path = generate_path(to_tensor(case["path_durations"]), to_tensor(case["path_mask"]))
    assert_array_equal(path.numpy(), case["path"], strict=True)


@pytest.mark.parametrize("dtype", ["int32", "int64", "float32"])
@pytest.mark.parametrize(("max_length", "width"), [(None, 3), (5, 5), (2, 2), (0, 0)])
def test_a_mask_is_true_before_each_length(dtype, max_length, width):
    mask = sequence_mask(to_tensor([2, 0, 3], dtype), max_length)
    expected = np.array([[1, 1, 0, 0, 0], [0, 0, 0, 0, 0], [1, 1, 1, 0, 0]], bool)
    assert_array_equal(mask.numpy(), expected[:, :width], strict=True)


@given(any_durations, st.integers(1, 24), st.integers(0, 99))
def test_a_path_is_the_drawn_one_times_any_mask(durations, frames, seed):
    mask = np.random.default_rng(seed).integers(0, 2, (*durations.shape, frames))
    path = generate_path(to_tensor(durations), to_tensor(mask, "float32"))
    assert_array_equal(path.numpy(), drawn(durations, frames) * mask)


@pytest.mark.parametrize("dtype", ["bool", "int32", "int64", "bfloat16", "float64"])
def test_a_path_has_the_type_of_its_mask(dtype):
    mask = paddle.ones([1, 2, 4]).astype(dtype)
    path = generate_path(to_tensor([[1.0, 2.0]]), mask)
    assert path.dtype == mask.dtype
    assert path.astype("float32").tolist() == [[[1, 0, 0, 0], [0, 1, 1, 0]]]


def test_a_path_is_an_ordinary_tensor():
    features = to_tensor([[[1.0, 2.0]]], stop_gradient=False)
    total = (features @ generate_path(to_tensor([[1, 2]]), paddle.ones([1, 2, 4]))).sum()
    total.backward()
    assert (total.item(), features.grad.tolist()) == (5, [[[1, 2]]])


def test_a_mask_may_be_a_transposed_view():
    mask = paddle.tril(paddle.ones([2, 6, 3])).transpose([0, 2, 1])
    durations = np.array([[0, 2, 3], [1, 1, 4]])
    path = generate_path(to_tensor(durations), mask)
    assert_array_equal(path.numpy(), drawn(durations) * mask.numpy())


@given(any_durations, st.sampled_from(["int64", "float32"]), st.booleans())
def test_attention_has_each_frame_and_at_least_one(durations, dtype, channel_axis):
    x_mask = paddle.ones(durations.shape)
    path = generate_attn(to_tensor(durations, dtype), x_mask[:, None] if channel_axis else x_mask)
    assert_array_equal(path.numpy(), drawn(durations).astype(dtype), strict=True)


def test_zero_durations_give_one_empty_frame():
    durations = paddle.zeros([2, 3])
    assert generate_attn(durations, paddle.ones([2, 3])).tolist() == [[[0]] * 3] * 2
    assert expand(paddle.ones([2, 4, 3]), durations).tolist() == [[[0]] * 4] * 2


@pytest.mark.parametrize("shape", [[2, 5], [2, 1, 5]])
def test_a_frame_mask_cuts_and_pads_attention(shape):
    durations = np.array([[2, 4], [1, 1]])
    y_mask = sequence_mask(to_tensor([3, 5]))
    path = generate_attn(to_tensor(durations), paddle.ones([2, 2]), y_mask.reshape(shape))
    assert_array_equal(path.numpy(), drawn(durations, 5) * y_mask.numpy()[:, None])


@pytest.mark.parametrize("junk", JUNK)
def test_durations_in_the_padding_are_ignored(junk):
    durations = to_tensor([[1.0, 2.0, 1.0], [2.0, junk, junk]])
    x_mask = sequence_mask(to_tensor([3, 1]))
    expected = drawn(np.array([[1, 2, 1], [2, 0, 0]]))
    assert_array_equal(generate_attn(durations, x_mask).numpy(), expected)
    mask = x_mask.astype("float32")[:, :, None].tile([1, 1, 4])
    assert_array_equal(generate_path(durations, mask).numpy(), expected)


@given(any_durations, st.sampled_from(["int32", "int64", "float32"]))
def test_expanding_is_a_product_with_the_path(durations, dtype):
    rng = np.random.default_rng(0)
    path = drawn(durations)
    values = rng.normal(size=(len(durations), 3, durations.shape[1])).astype(np.float32)
    features = to_tensor(np.where(durations[:, None] > 0, values, np.nan), stop_gradient=False)
    frames = expand(features, to_tensor(durations, dtype))
    assert_array_equal(frames.numpy(), values @ path, strict=True)

    weights = rng.normal(size=frames.shape).astype(np.float32)
    (frames * to_tensor(weights)).sum().backward()
    assert_allclose(features.grad.numpy(), weights @ path.transpose(0, 2, 1), atol=1e-6)


def test_expanding_needs_no_dense_path():
    tokens = 200_000  # whose path would take 480 GB
    frames = expand(paddle.arange(tokens, dtype="float32")[None, None], paddle.full([1, tokens], 3))
    assert_array_equal(frames.numpy()[0, 0], np.arange(3 * tokens) // 3)


@pytest.mark.parametrize("value", [-1, 1.5, np.nan, np.inf, 1e30])
@pytest.mark.parametrize(
    "call",
    [
        lambda durations: generate_path(durations, paddle.ones([2, 2, 5])),
        lambda durations: generate_attn(durations, paddle.ones([2, 2])),
        lambda durations: expand(paddle.ones([2, 3, 2]), durations),
    ],
)
def test_a_bad_duration_is_named(call, value):
    with pytest.raises(ParakeetError, match=r"durations\[1, 0\] is .*whole number") as error:
        call(to_tensor([[1.0, 2.0], [value, 1.0]]))
    assert f"is {value:g};" in str(error.value)


@pytest.mark.parametrize(
    ("function", "shapes", "message"),
    [
        (sequence_mask, [[2, 1]], r"lengths has shape \[2, 1\]; it must be \[batch\]"),
        (sequence_mask, [[0]], "no empty axis"),
        (generate_path, [[2, 3], [2, 5, 3]], "tokens = 3, as in durations"),
        (generate_path, [[2, 3], [2, 1, 3, 5]], r"must be \[batch, tokens, frames\]"),
        (generate_attn, [[2, 3], [2, 4]], "x_mask has shape .* tokens = 3"),
        (generate_attn, [[2, 3], [2, 2, 3]], r"x_mask has shape \[2, 2, 3\]"),
        (generate_attn, [[2, 3], [2, 3], [1, 9]], "y_mask has shape .* batch = 2"),
        (expand, [[2, 3, 8], [2, 3]], "tokens = 8, as in features"),
    ],
)
def test_shapes_that_disagree_are_named(function, shapes, message):
    with pytest.raises(ParakeetError, match=message):
        function(*map(paddle.ones, shapes))


def test_bad_lengths_are_named():
    with pytest.raises(ParakeetError, match=r"lengths\[1\] is -2"):
        sequence_mask(to_tensor([1, -2]))
    with pytest.raises(ParakeetError, match="max_length is -1"):
        sequence_mask(to_tensor([1]), -1)
    with pytest.raises(ParakeetError, match="lengths is of type list; it must be a Paddle tensor"):
        sequence_mask([1, 2])
