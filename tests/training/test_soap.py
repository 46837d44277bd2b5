import numpy as np
import paddle
import pytest

from parakeet.training.cluster import Cluster
from parakeet.training.soap import Soap
from tests.support import COMMAND, run, training
from tests.training.support import assert_same_weights, logged

SOAP = {"training__optimizer": "soap", "training__average_decay": 0.9}


def fitted(optimizer_of, inputs, steps=200):
    """The error left in a linear map."""
    wanted = inputs @ np.random.default_rng(1).normal(0, 0.3, (inputs.shape[1], 4))
    inputs, wanted = (paddle.to_tensor(x, "float32") for x in (inputs, wanted))
    layer = paddle.nn.Linear(inputs.shape[1], 4, paddle.nn.initializer.Constant(0.0))
    optimizer = optimizer_of(layer)
    for step in range(steps):
        (loss := (layer(inputs) - wanted).square().mean()).backward()
        optimizer.set_lr(0.05 * (1 - step / steps))
        optimizer.step()
        optimizer.clear_grad(set_to_zero=False)
    return loss.item()


def test_it_beats_adam_where_the_inputs_are_correlated():
    rng = np.random.default_rng(0)
    turn = np.linalg.qr(rng.normal(size=(16, 16)))[0]
    inputs = rng.normal(size=(256, 16)) * np.geomspace(3, 0.03, 16) @ turn
    soap = fitted(lambda layer: Soap(dict(layer.named_parameters()), Cluster()), inputs)
    adam = fitted(lambda layer: paddle.optimizer.Adam(parameters=layer.parameters()), inputs)
    assert soap < adam / 10


def test_a_vector_moves_as_under_adam():
    ours, theirs = (paddle.nn.LayerNorm(3).bias for _ in range(2))
    soap, adam = (
        Soap({"x": ours}, Cluster()),
        paddle.optimizer.Adam(0.1, 0.95, 0.99, parameters=[theirs]),
    )
    soap.set_lr(0.1)
    for _ in range(5):
        for weight, optimizer in ((ours, soap), (theirs, adam)):
            (weight - paddle.to_tensor([1.0, -0.2, 3.0])).square().sum().backward()
            optimizer.step()
            optimizer.clear_grad(set_to_zero=False)
    np.testing.assert_allclose(ours.numpy(), theirs.numpy(), atol=1e-5)


def test_a_resumed_run_equals_an_unbroken_one_and_keeps_its_optimizer(cli, corpus, tmp_path):
    for name, steps in (("broken", 7), ("broken", 22), ("whole", 22)):
        assert cli(*training(corpus, tmp_path / name, steps, **SOAP)).status == 0
    assert_same_weights(tmp_path / "broken", tmp_path / "whole")
    refused = cli(*training(corpus, tmp_path / "whole", 23, training__optimizer="adam"))
    assert (refused.status, "optimizer was soap and is now adam" in refused.err) == (1, True)


def test_two_processes_learn_as_one_does(cli, corpus, tmp_path):
    cli(*training(corpus, tmp_path / "one", 22, **SOAP))
    result = run(*COMMAND, *training(corpus, tmp_path / "two", 22, **SOAP), "--nprocs", 2)
    assert result.status == 0, result.err
    one, two = ([x.value for x in logged(tmp_path / n, "train/loss")] for n in ("one", "two"))
    assert two[-1] - two[0] == pytest.approx(one[-1] - one[0], rel=0.2)
