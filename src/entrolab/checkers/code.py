"""Runs a code on every source word."""

from collections import Counter
from collections.abc import Sequence
from itertools import product
from math import log, prod
from pathlib import Path

from entrolab.checkers.verdict import Arrays, Claims, Refuted, Verdict, require_rows
from entrolab.data.codes import CodingProblem, read_problem
from entrolab.data.run_folder import WITNESS, read_arrays

_TOLERANCE = 1e-9  # of the shortfall; whether a demand is met is decided in integers

_Values = dict[str, Sequence[int]]
"""The value of each source and message, on every source word."""


def check(folder: Path, claims: Claims) -> Verdict:
    """The verdict must be "found" exactly if every receiver decodes, and learns nothing hidden.

    The value is the shortfall: over the receivers, Σ H(decodes | sees) + I(hidden; sees).
    """
    problem, arrays = read_problem(claims["problem"]), read_arrays(folder / WITNESS)
    words = prod(problem.sources.values())
    shortfall, failures = _unmet_demands(problem, _run(problem, arrays), words)
    if claims["units"] == "bits":
        shortfall /= log(2)
    if claims["verdict"] != ("open" if failures else "found"):
        raise Refuted(failures[0] if failures else "the code works, and the verdict is not found")
    require_rows(folder / "code.csv", _listing(problem, arrays))
    if not abs(shortfall - claims["value"]) < _TOLERANCE:
        raise Refuted(f"the code falls {shortfall:.9f} short, not {claims['value']:.9f}")
    outcome = f"{len(failures)} demands fail" if failures else "every demand is met"
    findings = {"code": f"{outcome}, on all {words:,} source words"}
    checked = ["problem", "verdict", "value", "units", WITNESS, "code.csv"]
    return Verdict(True, findings, checked=checked)


def _run(problem: CodingProblem, arrays: Arrays) -> _Values:
    sizes = problem.sizes()
    words = product(*map(range, problem.sources.values()))
    values: _Values = dict(zip(problem.sources, zip(*words, strict=True), strict=True))
    for name in problem.order():
        message = problem.messages[name]
        table = arrays[f"message{list(problem.messages).index(name)}"]
        fits = table.shape == tuple(sizes[n] for n in message.inputs) and table.dtype.kind in "iu"
        if not (fits and table.min() >= 0 and table.max() < message.size):
            raise Refuted(f"the table of {name} does not have its inputs and size")
        values[name] = table[tuple(values[n] for n in message.inputs)].tolist()
    return values


def _unmet_demands(problem: CodingProblem, values: _Values, words: int) -> tuple[float, list[str]]:
    """The shortfall in nats, and a sentence on each demand that fails."""

    def counts(names: list[str]) -> Counter[tuple[int, ...]]:
        return Counter(zip(*(values[name] for name in names), strict=True))

    def entropy(names: list[str]) -> float:
        return sum(c * log(words / c) for c in counts(names).values()) / words

    def independent(left: list[str], right: list[str]) -> bool:
        lefts, rights, split = counts(left), counts(right), len(left)
        pairs = counts(left + right).items()
        return all(c * words == lefts[both[:split]] * rights[both[split:]] for both, c in pairs)

    shortfall, failures = 0.0, []
    for number, receiver in enumerate(problem.receivers, 1):
        sees, decodes, hidden = receiver.sees, receiver.decodes, receiver.hidden
        if decodes and len(counts(sees + decodes)) > len(counts(sees)):
            shortfall += entropy(sees + decodes) - entropy(sees)
            failures.append(f"receiver {number} cannot always decode")
        if hidden and not independent(sees, hidden):
            shortfall += entropy(sees) + entropy(hidden) - entropy(sees + hidden)
            failures.append(f"receiver {number} learns something hidden")
    return shortfall, failures


def _listing(problem: CodingProblem, arrays: Arrays) -> list[list[str]]:
    """What code.csv must hold."""
    sizes, rows = problem.sizes(), [["message", "inputs", "value"]]
    for number, (name, message) in enumerate(problem.messages.items()):
        for word in product(*(range(sizes[source]) for source in message.inputs)):
            inputs = " ".join(map("{}={}".format, message.inputs, word))
            rows.append([name, inputs, str(arrays[f"message{number}"][word])])
    return rows
