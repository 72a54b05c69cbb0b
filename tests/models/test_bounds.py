"""Each estimator with a perfect critic, on a Gaussian channel of half a bit."""

from math import log

import pytest
import torch
from torch.distributions import Normal

from entrolab.models.bounds import MINE, NARR, NWJ, SMILE, BarberAgakov, InfoNCE

TRUTH = log(2) / 2


def samples(count, seed=0):
    generator = torch.Generator().manual_seed(seed)
    x, noise, *others = torch.randn(65, count, generator=generator, dtype=torch.float64)
    posterior = Normal((x + noise) / 2, 0.5**0.5)
    inputs = torch.stack([x, *others])
    return posterior.log_prob(inputs) - Normal(0, 1).log_prob(inputs)


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [
        (BarberAgakov, lambda t: (t[0], 0.0)),
        (NWJ, lambda t: (t[0] + 1, t[1] + 1)),
        (MINE, lambda t: (t[0], t[1])),
        (SMILE, lambda t: (t[0], t[1])),
        (InfoNCE, lambda t: (t[0], t[1:])),
        (NARR, lambda t: ([(t[0] + log(2), t[1] + log(2))], [torch.full((8,), 1 / 8)])),
    ],
)
def test_a_perfect_critic_gives_the_information(kind, arguments):
    metric = kind()
    for seed in range(2):
        metric.update(*arguments(samples(30_000, seed)))
    assert float(metric.compute()) == pytest.approx(TRUTH, abs=0.02)
    if kind in (MINE, SMILE, NARR):
        with pytest.raises(TypeError, match="not a bound"):
            metric.lower_limit()
    else:
        assert metric.lower_limit() < TRUTH


def test_the_lower_limit_covers():
    metric = BarberAgakov()
    metric.update(torch.stack([samples(5000, seed)[0] for seed in range(200)]), 0.0)
    limits = metric.lower_limit(0.05)
    assert (limits < TRUTH).sum() >= 190 and limits.mean() > TRUTH - 0.1


def test_the_chi_square_bound_is_above_the_divergence():
    weights = (
        torch.rand(100, 12, generator=torch.Generator().manual_seed(0), dtype=torch.float64) ** 2
        + 0.01
    )
    p = weights / weights.sum(1, keepdim=True)
    upper, divergence = NARR.upper(p), (p * (12 * p).log()).sum(1)
    assert (upper >= divergence).all() and (upper < (12 * p * p).sum(1).log()).all()
