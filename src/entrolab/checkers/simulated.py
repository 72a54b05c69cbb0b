"""Measures a simulator's rates again, on fresh samples, in nats.

The stored networks only propose: a density of one input, or a critic's opinion of some rows. They
never see which input was sent. Sampling, normalising and scoring are all done here, so that a fault
in them can lower a rate and cannot raise one.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.special import log_softmax, logsumexp

from entrolab.checkers.verdict import Arrays, Refuted
from entrolab.data.channels import SimulatorSource, load_simulator
from entrolab.data.run_folder import read_arrays
from entrolab.information.channels import Law, Slot
from entrolab.information.vectors import Array, Subset

if TYPE_CHECKING:
    from entrolab.models.estimators import Contrasts, Decoders

_SAMPLES = {"barber-agakov": 2**17, "nwj": 2**18, "infonce": 2**13}
_RIVALS = {"nwj": 1, "infonce": 31}  # rows in which the subset's inputs are drawn again


@dataclass(frozen=True)
class _Settings:
    batch: int = 2**13  # samples at once, to bound the memory
    prior_share: float = 1e-4  # mixed into every proposed density, so that no score is -inf
    nwj_clip: int = 8  # a critic's outputs are clipped as they were when the rate was claimed
    infonce_clip: int = 15
    overlap: float = 1e-9  # the share of a bin's width that is put down to rounding


_SETTINGS = _Settings()


class Measured(NamedTuple):
    """Estimates of lower bounds on the rates, and their standard errors: (slots, subsets)."""

    means: Array
    errors: Array


def measured_rates(
    folder: Path,
    estimator: str,
    witness: Arrays,
    used: Array,
    subsets: list[Subset],
    simulator: SimulatorSource,
) -> Measured:
    """I(X_S; Z | the other inputs) from below, for each slot in ``used`` and each subset S."""
    # Slot 0 is silence: it has no networks, and its rates are 0.
    laws = (witness[name][1:] for name in ("points", "probabilities", "widths"))
    slots: list[Slot] = [list(map(Law, *slot)) for slot in zip(*laws, strict=True)]
    users = len(slots[0])
    simulate, rng = load_simulator(simulator, users), np.random.default_rng()
    outputs = simulate(np.zeros((2, users)), rng).shape[1]
    model = _stored_networks(folder, estimator, slots, outputs)
    means, errors = np.zeros((2, len(used), len(subsets)))
    for row, slot in enumerate(used - 1):
        if slot < 0:
            continue
        batches = []
        for _ in range(_SAMPLES[estimator] // _SETTINGS.batch):
            x, index = _draw(slots[slot], rng)
            data = np.c_[x, simulate(x.copy(), rng)]
            if estimator == "barber-agakov":
                scores = _decoded(model, slot, slots[slot], subsets, data, index)
            else:
                scores = _contrasted(model, slot, slots[slot], subsets, data, estimator, rng)
            batches.append(list(scores))
        every: Array = np.concatenate(batches, axis=1)
        means[row] = every.mean(axis=1)
        errors[row] = every.std(axis=1) / every.shape[1] ** 0.5
    if not np.isfinite(means).all():
        raise Refuted("the stored estimator proposes something that is not a number")
    return Measured(means, errors)


def _stored_networks(folder: Path, estimator: str, slots: list[Slot], outputs: int) -> Any:
    """``Decoders`` or ``Contrasts``, whichever ``estimator`` names."""
    import torch

    from entrolab.models.estimators import ESTIMATORS

    model = ESTIMATORS[estimator](slots, outputs, np.random.default_rng(0))
    weights = read_arrays(folder / "estimator.npz")
    try:
        model.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    except RuntimeError:
        raise Refuted("the stored estimator does not fit this simulator's output") from None
    return model


def _draw(slot: Slot, rng: np.random.Generator) -> tuple[Array, Array]:
    """Independent inputs, (samples, users), and the atom or bin of each."""
    index = [rng.choice(len(law.points), _SETTINGS.batch, p=law.probabilities) for law in slot]
    within = rng.uniform(-0.5, 0.5, (len(slot), _SETTINGS.batch))
    x = [law.points[i] + law.width * u for law, i, u in zip(slot, index, within, strict=True)]
    return np.transpose(x), np.transpose(index)


def _decoded(
    model: "Decoders", slot: int, laws: Slot, subsets: list[Subset], data: Array, index: Array
) -> Iterator[Array]:
    """Barber and Agakov's ln q(x|…) − ln p(x) for a subset's first user; the chain rule adds up."""
    first, share = {}, _SETTINGS.prior_share
    for term, subset in enumerate(subsets):
        user = subset[0]
        law, sent, bins = laws[user], data[:, user], index[:, user]
        proposal = model.propose(slot, laws, term, np.delete(data, subset, axis=1))
        log_p = np.log(law.probabilities[bins])
        if law.width:
            if (np.diff(law.points) < law.width * (1 - _SETTINGS.overlap)).any():
                raise Refuted("the bins of an input overlap")
            log_q = _log_density(proposal, sent)
            log_p = log_p - np.log(law.width)
        else:
            logits = np.asarray(proposal, float).reshape(len(law.points), len(sent))
            log_q = log_softmax(logits, axis=0)[bins, np.arange(len(sent))]
        first[subset] = np.logaddexp(log_q - log_p + np.log1p(-share), np.log(share))
    for subset in subsets:
        yield reduce(np.add, (first[subset[i:]] for i in range(len(subset))))


def _log_density(proposal: Iterable[Array], x: Array) -> Array:
    """Of a normal mixture in w(x), where w rises and is linear between knots and beyond them."""
    knots, warped, logits, means, log_scales = (np.asarray(part, float) for part in proposal)
    slopes = np.diff(warped) / np.diff(knots)
    if not ((np.diff(knots) > 0).all() and (slopes > 0).all()):
        raise Refuted("the stored estimator's warp does not rise")
    cell = (np.searchsorted(knots, x, side="right") - 1).clip(0, len(slopes) - 1)
    w = warped[cell] + slopes[cell] * (x - knots[cell])
    normal = -(((w - means) / np.exp(log_scales)) ** 2) / 2 - log_scales - np.log(2 * np.pi) / 2
    return logsumexp(log_softmax(logits, axis=0) + normal, axis=0) + np.log(slopes[cell])


def _contrasted(
    model: "Contrasts",
    slot: int,
    laws: Slot,
    subsets: list[Subset],
    data: Array,
    estimator: str,
    rng: np.random.Generator,
) -> Iterator[Array]:
    """The bounds of Nguyen, Wainwright and Jordan, and of InfoNCE, which hold for any critic."""
    rivals = np.array([_draw(laws, rng)[0] for _ in range(_RIVALS[estimator])])
    for term, subset in enumerate(subsets):
        rows = np.repeat(data[None], 1 + len(rivals), axis=0)
        rows[1:, :, subset] = rivals[:, :, subset]
        opinions = _blindly(partial(model.criticise, slot, term), rows, rng)
        if estimator == "nwj":
            real, rival = (opinions + 1).clip(-_SETTINGS.nwj_clip, _SETTINGS.nwj_clip)
            yield real - np.exp(rival - 1)
        else:
            clipped = opinions.clip(-_SETTINGS.infonce_clip, _SETTINGS.infonce_clip)
            yield log_softmax(clipped, axis=0)[0] + np.log(len(rows))


def _blindly(critic: Callable[[Array], Array], rows: Array, rng: np.random.Generator) -> Array:
    """The critic's opinion of each row, shown to it in an order that tells nothing."""
    flat = rows.reshape(-1, rows.shape[-1])
    order, opinions = rng.permutation(len(flat)), np.empty(len(flat))
    opinions[order] = critic(flat[order])
    return opinions.reshape(rows.shape[:-1])
