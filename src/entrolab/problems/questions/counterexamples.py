"""Counterexamples among random distributions on a few equally likely atoms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from entrolab.information.forms import members
from entrolab.information.vectors import MAX_VARIABLES, Array
from entrolab.problems.questions.laws import Atoms, Example
from entrolab.problems.questions.sieve import Sieve
from entrolab.prover.structure import Node

_DRAWS = {2: 400, 3: 400, 4: 2500, 5: 1500, 6: 1000, 8: 2500, 16: 600}  # by the number of atoms


@dataclass(frozen=True)
class _Settings:
    most_symbols: int = 4  # of a drawn variable
    most_entropies: int = 400_000  # in a batch; a large question gets fewer draws
    constant_share: float = 0.1  # of the drawn variables
    # On 2ᵏ atoms, each draw takes one of these spans, and each variable a number within it.
    bit_atoms: tuple[int, ...] = (4, 8, 16)
    spans: tuple[float, ...] = (0.6, 1, 4)
    parity_below: float = 0.6  # the number makes it a parity of some bits,
    function_below: float = 1.3  # or any function of some bits, or else leaves it arbitrary
    # Many variables meet their constraints only if most are idle. Each draw takes one of these
    # shares of variables that are constant, and one of those that repeat a parent.
    idle_shares: tuple[float, ...] = (0, 0.05, 0.3, 0.6, 0.9, 1)


_SETTINGS = _Settings()


def on_few_atoms(
    sieve: Sieve, network: Sequence[Node], alphabet: Sequence[int] | None, seed: int
) -> Example | None:
    """Within the ``alphabet``; or, with none, as many independent copies as it takes."""
    for atoms in _batches(sieve, network, max(alphabet or [_SETTINGS.most_symbols]), seed):
        if alphabet:
            atoms = atoms[(atoms.max(axis=2) < alphabet).all(1)]
        h = _entropies(atoms, sieve.sets)
        copies = np.ones(len(h), int) if alphabet else sieve.copies(h)
        for draw in sieve.promising(copies[:, None] * h):
            law = Atoms.of(atoms[draw].T, np.ones(atoms.shape[2], int))
            if example := sieve.confirmed(law, h[draw], int(copies[draw])):
                return example
    return None


def _batches(sieve: Sieve, network: Sequence[Node], symbols: int, seed: int) -> Iterator[Array]:
    """(draws, variables, atoms): each variable's value. Bits and few atoms come first."""
    n, most = len(network), _SETTINGS.most_entropies // max(1, len(sieve.sets), len(network))
    for size in range(2, min(_SETTINGS.most_symbols, symbols) + 1):
        for count in _DRAWS:
            atoms = _draws(n, size, count, seed)[:most]
            if n > MAX_VARIABLES:
                atoms = _mostly_idle(atoms, sieve, network, np.random.default_rng([seed, count]))
            yield atoms


@lru_cache(128)
def _draws(n: int, size: int, count: int, seed: int) -> Array:
    """Of n variables with ``size`` symbols, on ``count`` atoms.

    On 4, 8 or 16 atoms, most variables are parities of some of the atom's bits, or other
    functions of them; these meet many constraints.
    """
    rng = np.random.default_rng([seed, size, count])
    draws = _DRAWS[count]
    atoms = rng.integers(size, size=(draws, n, count))
    if count in _SETTINGS.bit_atoms:
        masked = np.arange(count) & rng.integers(count, size=(2, draws, n, 1))
        parities = np.bitwise_count(masked) % 2
        linear = parities[0] + 2 * parities[1] if size == 4 else parities[0]
        function = np.take_along_axis(atoms, masked[0], 2)
        kind = rng.random((draws, n, 1)) * rng.choice(_SETTINGS.spans, (draws, 1, 1))
        kinds = [kind < _SETTINGS.parity_below, kind < _SETTINGS.function_below]
        atoms = np.select(kinds, [linear, function], atoms)
    atoms *= rng.random((draws, n, 1)) > _SETTINGS.constant_share
    return atoms.astype(np.uint8)


def _mostly_idle(
    atoms: Array, sieve: Sieve, network: Sequence[Node], rng: np.random.Generator
) -> Array:
    """The variables of the claim are idle at a rate of their own."""
    atoms, draws = atoms.copy(), np.arange(len(atoms))
    asked = {v for variables in sieve.claim.entropies() for v in members(variables)}
    shares = rng.choice(_SETTINGS.idle_shares, (2, 2, len(atoms)))
    for v, parents, _ in network:
        constant, repeats = rng.random((2, len(atoms))) < shares[int(v in asked)]
        if parents:
            parent = rng.choice(list(members(parents)), len(atoms))
            atoms[repeats, v] = atoms[draws, parent][repeats]
        atoms[constant, v] = 0
    return atoms


def _entropies(atoms: Array, sets: Sequence[int]) -> Array:
    """H(S) is the mean over the atoms of −log₂ of the share that agrees with that atom on S."""
    draws, _, count = atoms.shape
    by_atom = np.ascontiguousarray(atoms.T)
    alike = sum((by_atom == by_atom[k]).astype(np.uint16) << np.uint16(k) for k in range(count))
    surprise = np.log2(count / np.arange(count + 1).clip(1))
    h = np.zeros((len(sets), draws))
    for row, variables in zip(h, sets, strict=True):
        classes = np.bitwise_and.reduce(alike[:, list(members(variables))], axis=1)  # type: ignore[index]
        row[:] = surprise[np.bitwise_count(classes)].mean(0)
    return h.T
