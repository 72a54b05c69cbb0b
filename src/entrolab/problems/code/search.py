"""The search for a code."""

from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from entrolab.data.codes import read_problem
from entrolab.errors import NoAnswer
from entrolab.hardware.parallel import in_threads
from entrolab.hardware.tensors import send, to_arrays
from entrolab.information.vectors import Array
from entrolab.problems.code.instance import CodeInstance
from entrolab.problems.code.repair import Wiring, annealed
from entrolab.problems.code.result import CodeResult
from entrolab.problems.code.soft_code import SoftCode
from entrolab.search.backends import backend_for
from entrolab.search.rounds import Metrics, Search, State


class _LogUniform(NamedTuple):
    least: float
    ratio: float  # of the most to the least

    def at(self, share: Array | float) -> Array | float:
        return self.least * self.ratio**share


@dataclass(frozen=True)
class _Settings:
    steps: int = 60  # of a descent
    patience: int = 30  # rounds
    small_cells: int = 100_000  # below which torch's threads do not help
    population_cells: int = 500_000  # over all restarts
    most_restarts: int = 256
    gpu_factor: int = 64  # on both of those
    most_forgotten: float = 0.6  # the chance that a restart of the best code forgets one message
    quieting: float = 0.6  # of the noise in a message that is kept,
    kept_logit: float = 3  # and the lead of its entries
    mended: int = 2  # restarts that are rounded and annealed
    annealing_work: int = 20_000_000  # over all messages
    tie: float = 1e-9
    solved: float = 1e-12  # any shortfall at all is far above this


_SETTINGS = _Settings()
_SPREADS, _RATES, _TEMPERATURES = _LogUniform(0.3, 8), _LogUniform(0.5, 3), _LogUniform(0.6, 4)


class CodeSearch(Search[CodeResult]):
    """Each round descends from new starts and from the best code, and mends the best roundings."""

    def __init__(self, instance: CodeInstance) -> None:
        super().__init__(instance.seed)
        self.instance, self.problem = instance, read_problem(instance.problem)
        self.small_tensors = self.problem.cells() < _SETTINGS.small_cells
        self.wiring = Wiring.of(self.problem)
        self.tables: dict[str, Array] = {}  # the best code, one-hot
        self.shortfall = np.inf
        self.idle = 0

    @cached_property
    def code(self) -> SoftCode:
        return SoftCode(self.problem, self.ranks.device)

    def advance(self) -> Metrics:
        rng = self.stream(self.rounds, self.ranks.rank)
        found = self.code.descend(
            self._starts(rng), _SETTINGS.steps, float(_RATES.at(rng.random()))
        )
        rounded = to_arrays(torch.cat([table.argmax(2).flatten(0, 1) for table in found.values()]))
        rows = to_arrays(self.code.shortfall(found)).argsort(kind="stable")[: _SETTINGS.mended]
        mine = in_threads(lambda r: self._mended(rounded, r), rows.tolist(), self.ranks.threads)
        value, tables = min(self.ranks.joined(mine), key=lambda pair: pair[0])
        self.idle = 0 if value < self.shortfall - _SETTINGS.tie else self.idle + 1
        if value < self.shortfall + _SETTINGS.tie:  # a tie moves on too, to cross plateaus
            self.shortfall, self.tables = value, tables
        return {"best": max(0.0, self.shortfall)}

    def _starts(self, rng: np.random.Generator) -> dict[str, Tensor]:
        """Each message's logits, restarts last. Odd restarts keep most of the best code."""
        scale = _SETTINGS.gpu_factor if self.ranks.accelerator else 1
        affordable = scale * _SETTINGS.population_cells // self.problem.cells()
        count = int(np.clip(affordable, 2, _SETTINGS.most_restarts * scale))
        spread = _SPREADS.at(rng.random(count))
        forgetting = rng.random(count) * _SETTINGS.most_forgotten
        draws, device, logits = backend_for(self.ranks).draws(rng), self.ranks.device, {}
        for name, shape in self.code.shapes().items():
            noise = torch.as_tensor(draws.normal(prod(shape), count)).view(*shape, count)
            kept, best = np.zeros(count, bool), np.zeros(shape)
            if self.tables:
                kept = (np.arange(count) % 2 == 1) & (rng.random(count) > forgetting)
                best = _SETTINGS.kept_logit * self.tables[name]
            spreads = np.where(kept, spread * (1 - _SETTINGS.quieting), spread)
            leads = send(best[..., None], device, torch.float32)
            start = noise * send(spreads, device, torch.float32)
            logits[name] = start.addcmul_(leads, send(kept, device, torch.float32))
        return logits

    def _mended(self, rounded: Array, row: int) -> tuple[float, dict[str, Array]]:
        """The shortfall and the one-hot tables of one restart, after annealing."""
        rng, offsets = self.stream(self.rounds, self.ranks.rank, row), self.wiring.offsets
        temperature = float(_TEMPERATURES.at(rng.random() ** 2))
        work = _SETTINGS.annealing_work // len(offsets)
        flat = annealed(self.wiring, rounded[:, row].copy(), temperature, work, rng)
        messages = zip(self.code.shapes().items(), np.split(flat, offsets[1:]), strict=False)
        tables = {
            name: np.eye(size)[part.reshape(shape)] for (name, (*shape, size)), part in messages
        }
        device = self.ranks.device
        exact = {name: torch.as_tensor(t[..., None], device=device) for name, t in tables.items()}
        return float(self.code.shortfall(exact)), tables

    def gains_from_gpu(self, time: float | None, rounds: int | None) -> bool:
        return self.problem.cells() >= _SETTINGS.population_cells

    def optimal(self) -> bool:
        return self.shortfall < _SETTINGS.solved

    def settled(self) -> bool:
        return self.idle >= _SETTINGS.patience

    def state(self) -> State:
        return {"shortfall": self.shortfall, "tables": self.tables, "idle": self.idle}

    def load(self, state: State) -> None:
        self.shortfall, self.tables, self.idle = state["shortfall"], state["tables"], state["idle"]

    def result(self, final: bool) -> CodeResult:
        if not self.tables:
            raise NoAnswer("no round has finished")
        sizes, functions = self.problem.sizes(), {}
        for name, message in self.problem.messages.items():
            held = self.problem.inputs(name)
            table = self.tables[name].argmax(axis=2).reshape([sizes[n] for n in held])
            functions[name] = table.transpose([held.index(n) for n in message.inputs])
        found = self.optimal()
        return CodeResult(
            value=0.0 if found else self.shortfall,
            verdict="found" if found else "open",
            problem=self.instance.problem,
            tables=functions,
        )
