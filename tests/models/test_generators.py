import numpy as np
import pytest
import torch
from torch import nn

import entrolab
from entrolab.models.generators import CNN, MLP


def streams(count):
    return [np.random.default_rng(i) for i in range(count)]


def test_the_cnn_is_the_papers_table_1():
    k, population = 4, CNN((4, 4, 4, 4), streams(3))
    layers = [nn.Conv3d(1, k, k, padding=k - 1), *(nn.Conv3d(k, k, 3, padding=1) for _ in range(2))]
    for layer, weight, bias in zip(layers, population.weights, population.biases, strict=True):
        bias.data[1] = layer.bias.data
        layer.weight.data = weight.data[1]
    plain = nn.Sequential(*(part for layer in layers for part in (layer, nn.ELU())))
    torch.testing.assert_close(
        population()[1], plain(torch.ones(1, 1, 1, 1)).flatten(), atol=1e-4, rtol=0
    )


@pytest.mark.parametrize("model", [CNN, MLP])
@pytest.mark.parametrize("shape", [(2, 3), (2, 3, 4), (3, 2, 4, 2), (2, 3, 2, 2, 2, 3)])
def test_any_alphabet(model, shape):
    assert model(shape, streams(2))().shape == (2, np.prod(shape))


@pytest.mark.parametrize("model", ["cnn", "mlp"])
def test_networks_converge_unaided(model):
    result = entrolab.ingleton(model=model, transform="none", population=6, rounds=5, polish=False)
    assert result.value == result.unpolished_value == pytest.approx(-0.0893733, abs=1e-5)


def test_a_network_meets_an_entropic_target_unaided():
    assert (
        entrolab.target("1,1,1.5", model="cnn", population=4, rounds=5, polish=False).value < 1e-4
    )
