"""Runs of ``optimize``, ``check`` and ``code``."""

from collections.abc import Iterator
from fractions import Fraction

from matplotlib.figure import Figure

from entrolab.problems.figures import Picture, Run, Table, entropy_bars, new_figure
from entrolab.problems.questions.result import CheckResult

_COLUMNS = {
    "optimize": ["expression", "given", "maximize", "alphabet", "value", "bound", "alphabet_bound"],
    "check": ["inequality", "given", "verdict", "alphabet", "violation", "nearest"],
    "code": ["verdict", "value"],
}


def sections(runs: list[Run]) -> Iterator[Picture | Table]:
    """One table of the questions and answers of runs of one command."""
    command = runs[0].result["command"]
    rows = [[run.name, *(_shown(run.result[key]) for key in _COLUMNS[command])] for run in runs]
    header = ["run", *(key.replace("_", " ") for key in _COLUMNS[command])]
    yield Table(command, "Questions and answers", header, rows)


def plot(result: CheckResult) -> Figure:
    """The counterexample's entropy vector, or a bar for each term of the proofs."""
    if result.pmf is not None:
        return entropy_bars(result.pmf, result.variables, result.units)
    terms = [term for proof in result.proofs or () for term in proof][::-1]
    figure = new_figure(height=1.2 + 0.3 * len(terms))
    axes = figure.subplots()
    weights = [float(Fraction(term["weight"])) for term in terms]
    axes.barh(range(len(terms)), weights, tick_label=[f"{t['text']:.60}" for t in terms])
    axes.set(xlabel="weight in the proof", title=result.verdict)
    return figure


def _shown(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, list):
        return "; ".join(map(str, value))
    return f"{value:.12g}" if isinstance(value, float) else str(value)
