"""Estimators of all the rates of several time slots at once, from samples alone."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn import functional

from entrolab.hardware.tensors import send
from entrolab.information.channels import Simulator, Slot, draw
from entrolab.information.regression import KNOTS, Regression, fit_regression
from entrolab.information.vectors import TINY, Array, Subset, membership, subsets
from entrolab.models import bounds
from entrolab.models.stacks import Mixtures, Perceptrons


@dataclass(frozen=True)
class _Settings:
    measured_batches: int = 16  # at once; nothing is kept for a gradient, so more fit
    least_spread: float = 1e-30  # of a constant column, which is divided by it
    telling_rows: int = 64  # if this many are equal in two slots, so are the others
    least_error: float = 0.3  # of a regression on atoms, in steps between them
    critic_layers: tuple[int, ...] = (64, 64, 64)
    critic_gain: float = 0.1  # so that a critic starts near 0
    least_side: float = 1e-9  # of the box around a constant column
    samples_per_bin: int = 8  # of a histogram


_SETTINGS = _Settings()


@dataclass(frozen=True)
class Samples:
    which: list[int]  # the slots that these are of
    slots: Sequence[Slot]
    x: Array  # (slots, samples, users)
    z: Array  # (slots, samples, outputs)
    index: Array  # of each input's atom or bin
    rng: np.random.Generator


def sample(
    slots: Sequence[Slot],
    which: Sequence[int],
    simulate: Simulator,
    count: int,
    rng: np.random.Generator,
) -> Samples:
    chosen, seed = [slots[i] for i in which], rng.integers(2**63)
    x, index = draw(chosen, count, rng)
    z = np.array([simulate(inputs.copy(), np.random.default_rng(seed)) for inputs in x])
    return Samples(list(which), chosen, x, z, index, rng)


class WarpedMixture(NamedTuple):
    """A density of x for each sample: a normal mixture in the piecewise linear map w(x)."""

    knots: Array
    warped: Array  # w at the knots
    logits: Array  # (components, samples)
    means: Array
    log_scales: Array


class Estimator(nn.Module, ABC):
    """One set of networks per slot. Every method works on the slots that its samples are of."""

    bound: ClassVar[type[bounds.Scores]]
    batch: ClassVar[int] = 512
    final_samples: ClassVar[int] = 2**16
    learning_rate: ClassVar[float] = 3e-3

    scales: Tensor

    def __init__(self, slots: Sequence[Slot], outputs: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.users, self.columns = len(slots[0]), len(slots[0]) + outputs
        self.register_buffer(
            "scales", torch.ones(2, len(slots), 1, self.columns, dtype=torch.float32)
        )

    def calibrate(self, samples: Samples) -> None:
        """Fit what is not learned by gradient, once, before training."""
        data = np.concatenate([samples.x, samples.z], -1)
        spread = data.std(1, keepdims=True) + _SETTINGS.least_spread
        self.scales.copy_(self.tensor([data.mean(1, keepdims=True), spread]))

    @abstractmethod
    def prepare(self, samples: Samples) -> list[Tensor]:
        """What ``forward`` needs, with the samples on axis 1."""

    @abstractmethod
    def forward(self, samples: Samples, *prepared: Tensor) -> tuple[Tensor, Tensor]:
        """The objective to maximise, and the scores: (slots, subsets, samples)."""

    def terms(self) -> Tensor:
        """How many of ``bound``'s scores each subset's score is the sum of."""
        return torch.ones(2**self.users - 1)

    def tensor(self, array: ArrayLike | Tensor) -> Tensor:
        if isinstance(array, Tensor):
            return array.to(self.scales.dtype)
        return send(array, self.scales.device, self.scales.dtype)

    def members(self, samples: Samples, each: int = 1) -> Tensor:
        """The networks of the samples' slots, if a slot has ``each`` of them."""
        chosen = np.array(samples.which)[:, None] * each + np.arange(each)
        return send(chosen.ravel(), self.scales.device)

    def standardised(self, samples: Samples, x: Array | Tensor, z: Array | Tensor) -> Tensor:
        centre, spread = self.scales[:, self.members(samples)]
        return (torch.cat([self.tensor(x), self.tensor(z)], -1) - centre) / spread

    @torch.no_grad()
    def measure(
        self,
        slots: Sequence[Slot],
        which: Sequence[int],
        simulate: Simulator,
        count: int,
        rng: np.random.Generator,
    ) -> list[bounds.Scores]:
        """Each chosen slot's scores on ``count`` new samples."""
        seed, metrics = rng.integers(2**63), []
        at_once = _SETTINGS.measured_batches * self.batch
        for slot in which:
            metrics.append(metric := self.bound(sync_on_compute=False))
            same = np.random.default_rng(seed)
            for _ in range(max(1, count // at_once)):
                samples = sample(slots, [slot], simulate, at_once, same)
                metric.add(self(samples, *self.prepare(samples))[1][0].cpu())
        return metrics


class Decoders(Estimator):
    """Barber and Agakov's bound. Subset S has a decoder of its first user from the output and the
    inputs outside S; the chain rule adds those of its later users."""

    bound, final_samples = bounds.BarberAgakov, 2**18

    skips: Tensor
    priors: Tensor

    def __init__(self, slots: Sequence[Slot], outputs: int, rng: np.random.Generator) -> None:
        super().__init__(slots, outputs, rng)
        self.subsets, self.atoms = subsets(self.users), not slots[0][0].width
        self.known = [[c for c in range(self.columns) if c not in s] for s in self.subsets]
        self.chain = [[t == s[-len(t) :] for t in self.subsets] for s in self.subsets]
        self.mixtures = Mixtures(len(slots) * len(self.subsets), self.columns + 1, rng)
        shape = len(slots), len(self.subsets), len(Regression._fields), self.columns, KNOTS
        self.register_buffer("skips", torch.zeros(shape, dtype=torch.float64))
        self.register_buffer("priors", self.tensor(_log_probabilities(slots)))

    def terms(self) -> Tensor:
        return torch.tensor(self.chain).sum(1)

    def calibrate(self, samples: Samples) -> None:
        data, fitted = np.concatenate([samples.x, samples.z], -1), {}
        for (row, slot), (term, subset) in product(
            enumerate(samples.slots), enumerate(self.subsets)
        ):
            key = data[row, : _SETTINGS.telling_rows].tobytes(), term
            if key not in fitted:  # slots often start alike
                step = np.diff(slot[subset[0]].points)[0] if self.atoms else 0.0
                least = _SETTINGS.least_error * step
                columns = data[row, :, subset[0]], data[row][:, self.known[term]]
                fitted[key] = np.array(
                    fit_regression(*columns, warps=not self.atoms, least_error=least)
                )
            self.skips[row, term, :, : 1 + len(self.known[term])] = torch.from_numpy(fitted[key])

    def prepare(self, samples: Samples) -> list[Tensor]:
        data, skips = np.concatenate([samples.x, samples.z], -1), self.skips.cpu().numpy()
        features = np.zeros(
            (len(data), len(self.subsets), data.shape[1], self.columns + 1), np.float32
        )
        residuals, log_p, index = [], [], []
        for (row, slot), (term, subset) in product(
            enumerate(samples.slots), enumerate(self.subsets)
        ):
            known, law, bins = self.known[term], slot[subset[0]], samples.index[row, :, subset[0]]
            regression = Regression(*skips[samples.which[row], term, :, : 1 + len(known)])
            mean, features[row, term][:, [*known, -1]] = regression.predict(data[row][:, known])
            if self.atoms:
                residuals.append(regression.warp(law.points)[0] - mean[:, None])
                log_p.append(np.log(law.probabilities[bins]))
            else:
                warped, log_slope = regression.warp(data[row, :, subset[0]])
                residuals.append(warped - mean)
                log_p.append(np.log(law.probabilities / law.width)[bins] - log_slope)
            index.append(bins)
        tensors = [self.tensor(features).flatten(0, 1), self.tensor(residuals), self.tensor(log_p)]
        return [*tensors, self.tensor(index).long()]

    def forward(self, samples: Samples, *prepared: Tensor) -> tuple[Tensor, Tensor]:
        features, residuals, log_p, index = prepared
        mixture = self.mixtures(features, self.members(samples, len(self.subsets)))
        if self.atoms:
            # The mixture stands for the posterior under the first law; reweight it to today's.
            shift = (
                self.tensor(_log_probabilities(samples.slots)) - self.priors[self.members(samples)]
            )
            firsts = send([subset[0] for subset in self.subsets], shift.device)
            shift = shift[:, firsts].flatten(0, 1).T[..., None]
            logits = mixture.log_density(residuals.permute(2, 0, 1).contiguous()) + shift
            log_q = logits.log_softmax(0).gather(0, index[None])[0]
        else:
            log_q = mixture.log_density(residuals)
        scores = self.bound.scores(log_q, log_p).unflatten(0, (-1, len(self.subsets)))
        objective = bounds.BarberAgakov.objective(log_q, log_p).mean(1).sum()
        return objective, self.tensor(self.chain) @ scores

    @torch.no_grad()
    def propose(self, slot: int, laws: Slot, term: int, known: Array) -> WarpedMixture | Array:
        """For a checker: the law of a subset's first input, given the columns outside the subset.

        For mass points it is their logits, (points, samples).
        """
        columns, user = self.known[term], self.subsets[term][0]
        regression = Regression(*self.skips[slot, term, :, : 1 + len(columns)].cpu().numpy())
        features = np.zeros((1, len(known), self.columns + 1), np.float32)
        mean, features[0][:, [*columns, -1]] = regression.predict(known)
        member = torch.tensor([slot * len(self.subsets) + term])
        mixture = self.mixtures(self.tensor(features), member)
        if self.atoms:
            residuals = regression.warp(laws[user].points)[0][:, None, None] - mean
            shift = _log_probabilities([laws])[0, user] - self.priors[slot, user].numpy()
            return mixture.log_density(self.tensor(residuals))[:, 0].numpy() + shift[:, None]
        parts = (mixture.log_weights, mixture.means, mixture.log_scales)
        logits, means, log_scales = (part[:, 0].numpy() for part in parts)
        return WarpedMixture(
            regression.knots[0], regression.values[0], logits, means + mean, log_scales
        )


def _log_probabilities(slots: Sequence[Slot]) -> Array:
    return np.log([[law.probabilities + TINY for law in slot] for slot in slots])


def _critics(members: int, columns: int, rng: np.random.Generator) -> Perceptrons:
    return Perceptrons(
        members, [columns, *_SETTINGS.critic_layers, 1], rng, gain=_SETTINGS.critic_gain
    )


class Contrasts(Estimator):
    """A critic tells real samples from those whose inputs in S were drawn again. Inputs are
    independent, so the rate of S is I(X_S; Z, the other inputs)."""

    negatives: ClassVar[int] = 1

    def __init__(self, slots: Sequence[Slot], outputs: int, rng: np.random.Generator) -> None:
        super().__init__(slots, outputs, rng)
        self.redrawn = np.pad(membership(self.users), [(0, 0), (0, outputs)])[:, None, None]
        self.critics = _critics(len(slots) * len(self.redrawn), self.columns, rng)

    def prepare(self, samples: Samples) -> list[Tensor]:
        others = (
            draw(samples.slots, samples.x.shape[1], samples.rng)[0] for _ in range(self.negatives)
        )
        return [
            torch.stack([self.standardised(samples, x, samples.z) for x in (samples.x, *others)], 2)
        ]

    def forward(self, samples: Samples, *prepared: Tensor) -> tuple[Tensor, Tensor]:
        data = prepared[0][:, None]
        mixed = data.where(self.tensor(self.redrawn) > 0, data[:, :, :, :1])
        outputs = self.critics(
            mixed.flatten(0, 1).flatten(1, 2), self.members(samples, len(self.redrawn))
        )
        joint, *negatives = outputs.view(mixed.shape[:-1]).unbind(-1)
        return self.contrast(joint, torch.stack(negatives))

    @torch.no_grad()
    def criticise(self, slot: int, term: int, rows: Array) -> Array:
        """For a checker: one subset's critic on rows of inputs and outputs."""
        centre, spread = self.scales[:, slot]
        member = torch.tensor([slot * len(self.redrawn) + term])
        return self.critics(((self.tensor(rows) - centre) / spread)[None], member).flatten().numpy()

    def contrast(self, joint: Tensor, negatives: Tensor) -> tuple[Tensor, Tensor]:
        """Train by logistic regression: its optimum is the log-ratio and its gradient is tame."""
        fit = functional.logsigmoid(joint) + functional.logsigmoid(-negatives[0])
        shift = 1.0 if self.bound is bounds.NWJ else 0.0  # its best critic is 1 + the log-ratio
        return fit.mean(-1).sum(), self.bound.scores(joint + shift, negatives[0] + shift)


class NWJCritics(Contrasts):
    bound, final_samples = bounds.NWJ, 2**19


class SMILECritics(Contrasts):
    bound = bounds.SMILE


class InfoNCECritics(Contrasts):
    bound, negatives, batch, final_samples = bounds.InfoNCE, 31, 32, 2**14

    def contrast(self, joint: Tensor, negatives: Tensor) -> tuple[Tensor, Tensor]:
        scores = self.bound.scores(joint, negatives)
        return scores.mean(-1).sum(), scores


class Divergences(Estimator):
    """The decomposition of Mirkarimi and Farsad (2021).

    With D(V) the divergence of V from the uniform law on its box,

    rate of S = D(all inputs, Z) + D(other inputs) - D(all inputs) - D(other inputs, Z).
    """

    learning_rate = 2e-3
    learns_subtracted: ClassVar[bool]

    def __init__(self, slots: Sequence[Slot], outputs: int, rng: np.random.Generator) -> None:
        super().__init__(slots, outputs, rng)
        inputs, z = tuple(range(self.users)), tuple(range(self.users, self.columns))
        others = [tuple(u for u in inputs if u not in subset) for subset in subsets(self.users)]
        self.added = [[inputs + z, *([rest] if rest else [])] for rest in others]
        self.subtracted = [[inputs, rest + z] for rest in others]
        learned = self.added + self.subtracted if self.learns_subtracted else self.added
        self.learned = sorted({term for terms in learned for term in terms})
        self.masks = [[[column in term for column in range(self.columns)]] for term in self.learned]
        self.critics = _critics(len(slots) * len(self.learned), self.columns, rng)

    def prepare(self, samples: Samples) -> list[Tensor]:
        return self.prepare_uses(samples, samples.x, samples.z)

    def prepare_uses(self, samples: Samples, x: Array | Tensor, z: Array | Tensor) -> list[Tensor]:
        """With other inputs and outputs than the samples' own, such as a network's."""
        data = self.standardised(samples, x, z)
        return [data, self.tensor(samples.rng.random(data.shape))]

    def criticised(
        self, samples: Samples, data: Tensor, uniform: Tensor
    ) -> tuple[Tensor, dict[Subset, tuple[Tensor, Tensor]]]:
        """The data in its unit box, and each critic's outputs on data and on uniform noise."""
        low, high = data.amin(1, keepdim=True), data.amax(1, keepdim=True)
        both = torch.cat([data, low + uniform * (high - low)], 1)[:, None] * self.tensor(self.masks)
        outputs = self.critics(both.flatten(0, 1), self.members(samples, len(self.learned)))
        pairs = outputs.view(len(data), len(self.learned), 2, -1).permute(1, 2, 0, 3)
        by_term = {term: (pair[0], pair[1]) for term, pair in zip(self.learned, pairs, strict=True)}
        return (data - low) / (high - low + _SETTINGS.least_side), by_term


class MINECritics(Divergences):
    bound, learns_subtracted = bounds.MINE, True

    def forward(self, samples: Samples, *prepared: Tensor) -> tuple[Tensor, Tensor]:
        found = {
            term: self.bound.scores(*pair)
            for term, pair in self.criticised(samples, *prepared)[1].items()
        }
        rates = [
            torch.stack([*(found[t] for t in added), *(-found[t] for t in subtracted)]).sum(0)
            for added, subtracted in zip(self.added, self.subtracted, strict=True)
        ]
        return torch.stack(list(found.values())).mean(-1).sum(), torch.stack(rates, 1)


class NARRCritics(Divergences):
    bound, learns_subtracted = bounds.NARR, False

    def forward(self, samples: Samples, *prepared: Tensor) -> tuple[Tensor, Tensor]:
        boxed, pairs = self.criticised(samples, *prepared)
        distinct = dict.fromkeys(term for terms in self.subtracted for term in terms)
        histograms = {term: _histogram(boxed[..., send(term, boxed.device)]) for term in distinct}
        rates = [
            self.bound.scores([pairs[t] for t in added], [histograms[t] for t in subtracted])
            for added, subtracted in zip(self.added, self.subtracted, strict=True)
        ]
        objective = (
            torch.stack([bounds.NARR.lower(*pair) for pair in pairs.values()]).mean(-1).sum()
        )
        return objective, torch.stack(rates, 1)


def _histogram(boxed: Tensor) -> Tensor:
    """Each sample is shared between its nearest bins, so the inputs' network gets a gradient."""
    slots, count, dimensions = boxed.shape
    bins = max(2, round((count / _SETTINGS.samples_per_bin) ** (1 / max(2, dimensions))))
    place = (boxed * bins - 0.5).clamp(0, bins - 1)
    below = place.detach().floor().clamp_max(bins - 2)
    strides = bins ** torch.arange(dimensions, device=boxed.device)
    histogram = boxed.new_zeros(slots, bins**dimensions)
    for corner in send(list(product((0, 1), repeat=dimensions)), boxed.device, boxed.dtype):
        cell = below + corner
        shares = reduce(torch.mul, (1 - (place - cell).abs()).unbind(-1))  # prod's gradient waits
        histogram = histogram.scatter_add(1, (cell.long() * strides).sum(-1), shares)
    return histogram / count


ESTIMATORS: dict[str, type[Estimator]] = {
    "barber-agakov": Decoders,
    "narr": NARRCritics,
    "mine": MINECritics,
    "nwj": NWJCritics,
    "smile": SMILECritics,
    "infonce": InfoNCECritics,
}
