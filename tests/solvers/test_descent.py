import numpy as np
import pytest
import torch

from entrolab.information.objectives import distance_ratio, ingleton_ratio, linear_ratio
from entrolab.information.pyramid import COORDINATES, INGLETON
from entrolab.information.vectors import entropy_vector
from entrolab.information.volume import SWAPS
from entrolab.models.entropy import RatioLoss, entropy_vectors
from entrolab.search import starts
from entrolab.search.descent import Restarts, advance, to_pmf
from entrolab.search.symbols import merge_symbols, trim

CASES = [
    ((3, 2, 4, 3), ingleton_ratio("score", "symmetric")),
    ((4, 4, 4, 4), ingleton_ratio("index", "paper")),
    ((2, 5), distance_ratio(np.array([1.0, 2.0, 2.5]))),
    ((2, 3, 2, 2, 3, 2), distance_ratio(np.linspace(1, 3, 63))),
]


def restarts(shape, count=21):
    return Restarts.at_rest(starts.fresh(starts.Draws(np.random.default_rng(0)), count, shape))


@pytest.mark.parametrize(("shape", "ratio"), CASES)
@pytest.mark.parametrize(("single", "tolerance"), [(False, 2e-5), (True, 1e-9)])
def test_the_kernel_computes_the_ratio(shape, ratio, single, tolerance):
    population = restarts(shape)
    expected = entropy_vector(to_pmf(population.logits, -80).reshape(-1, *shape), len(shape))
    values, vectors = advance(population, shape, ratio, 0, single=single)
    np.testing.assert_allclose(vectors, expected, atol=tolerance)
    np.testing.assert_allclose(values, ratio(expected), atol=10 * tolerance)


@pytest.mark.parametrize(("shape", "ratio"), CASES)
def test_a_step_follows_the_gradient_of_autograd(shape, ratio):
    population = restarts(shape)
    pmfs = torch.tensor(to_pmf(population.logits, -80), dtype=torch.float32, requires_grad=True)
    h = entropy_vectors(pmfs.view(-1, *shape))
    slope, gradient = torch.autograd.grad(RatioLoss(ratio)(h).sum(), [h, pmfs])
    expected = -3 * gradient / slope.norm(dim=1, keepdim=True)
    advance(population, shape, ratio, 1)
    np.testing.assert_allclose(np.diff(population.velocity), expected.diff(), atol=5e-3)


def test_a_path_depends_on_neither_neighbours_nor_pauses_nor_threads():
    shape, ratio = CASES[1]
    together, paused = restarts(shape, 40), restarts(shape, 40)
    alone = Restarts.at_rest(together.logits[[37]])
    paused.logits[0] = np.nan
    advance(together, shape, ratio, 30)
    advance(alone, shape, ratio, 30)
    for steps in (10, 20):
        advance(paused, shape, ratio, steps, threads=2)
    np.testing.assert_array_equal(together.logits[1:], paused.logits[1:])
    np.testing.assert_array_equal(together.logits[37], alone.logits[0])


def test_each_restart_may_have_its_own_numerator():
    shape, whole = (2,) * 4, np.eye(15)[-1]
    ratio = linear_ratio(np.array([INGLETON, -np.eye(15)[0]] * 8), whole)
    values, _ = advance(restarts(shape, 16), shape, ratio, 200)
    assert values[::2].min() == pytest.approx(-0.0893733, abs=1e-5)
    assert values[1::2].min() == pytest.approx(-1, abs=1e-4)


def test_symmetric_starts_repeat_their_logits():
    sources = (starts.Draws(np.random.default_rng(seed)) for seed in range(20))
    draws = [starts.symmetric(source, 2, (4,) * 4, SWAPS) for source in sources]
    assert np.median([len(np.unique(logits[0])) for logits in draws]) <= 128


def test_merging_copies_of_symbols_removes_only_private_randomness():
    pmf = np.random.default_rng(0).dirichlet(np.ones(16)).reshape(2, 2, 2, 2)
    split = np.concatenate([pmf * 0.3, pmf * 0.7], axis=2)
    merged = trim(merge_symbols(split[None], 1e-12)[0])
    assert merged.shape == pmf.shape
    before, after = (COORDINATES @ entropy_vector(p) for p in (split, merged))
    np.testing.assert_allclose(before[:11], after[:11], atol=1e-12)
