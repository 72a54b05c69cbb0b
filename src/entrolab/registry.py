"""What belongs to each solving command: its task, its checker and its figures.

Tasks import torch and figures import matplotlib, which take seconds, so each part is named here and
imported when it is first used.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from entrolab.errors import InputError

if TYPE_CHECKING:
    from entrolab.checkers.verdict import Verdict
    from entrolab.problems.figures import Picture, Run, Table
    from entrolab.problems.results import Result
    from entrolab.tasks.base import Task

Loaded = TypeVar("Loaded")


@dataclass(frozen=True)
class Part(Generic[Loaded]):
    """An object, or its place as ``"module:name"``. Calling the part gives the object."""

    place: str | Loaded

    def __call__(self) -> Loaded:
        return resolve_name(self.place) if isinstance(self.place, str) else self.place


@dataclass(frozen=True, kw_only=True)
class Problem:
    """One solving command.

    Attributes:
        command: Its name on the command line, in result.json and in checkpoints.
        task: The LightningModule.
        checker: Takes the run folder and the content of its result.json.
        figures: Takes runs of this command, and gives their part of a report.
        published: The record in the literature, or the closed form, for a run's value.
        best: What the metric ``best`` is.
        rises: Whether a search raises ``best``; a function of config.yaml if an option decides,
            and None if it may go either way, as an estimate does.
        unit_of: The unit of ``value``, as a function of result.json. It is empty for a ratio.
        draws_progress: Whether ``figures`` already shows ``best`` against time.
    """

    command: str
    task: Part[Callable[..., "Task[Result]"]]
    checker: Part[Callable[..., "Verdict"]]
    figures: Part[Callable[[list["Run"]], Iterable["Picture | Table"]]]
    published: Part[Callable[["Run"], float | None]] | None = None
    best: str
    rises: bool | Callable[[Mapping[str, Any]], bool] | None
    unit_of: Callable[[Mapping[str, Any]], str] = lambda result: result["units"]
    draws_progress: bool = False

    def rises_in(self, config: Mapping[str, Any]) -> bool | None:
        return self.rises(config) if callable(self.rises) else self.rises


PROBLEMS: dict[str, Problem] = {}


def register(*problems: Problem) -> None:
    PROBLEMS.update({problem.command: problem for problem in problems})


def problem_of(command: object, source: object) -> Problem:
    """``source`` is the file that names the command, for the message if it is unknown."""
    if not (isinstance(command, str) and command in PROBLEMS):
        raise InputError(f"{source}: unknown command {command!r}")
    return PROBLEMS[command]


register(
    Problem(
        command="ingleton",
        task=Part("entrolab.tasks.ingleton:IngletonTask"),
        checker=Part("entrolab.checkers.ingleton:check"),
        figures=Part("entrolab.problems.entropic.figures:sections"),
        published=Part("entrolab.problems.entropic.figures:published"),
        best="Ingleton score or index",
        unit_of=lambda _: "",
        rises=lambda config: config["objective"] == "index",
        draws_progress=True,
    ),
    Problem(
        command="target",
        task=Part("entrolab.tasks.target:TargetTask"),
        checker=Part("entrolab.checkers.target:check"),
        figures=Part("entrolab.problems.entropic.figures:sections"),
        published=Part("entrolab.problems.entropic.figures:published"),
        best="normalised distance",
        unit_of=lambda _: "",
        rises=False,
        draws_progress=True,
    ),
    Problem(
        command="inner-bound",
        task=Part("entrolab.tasks.inner_bound:InnerBoundTask"),
        checker=Part("entrolab.checkers.inner_bound:check"),
        figures=Part("entrolab.problems.inner_bound.figures:sections"),
        published=Part("entrolab.problems.inner_bound.figures:published"),
        best="volume",
        unit_of=lambda _: "percent",
        rises=True,
        draws_progress=True,
    ),
    Problem(
        command="capacity",
        task=Part("entrolab.tasks.capacity:CapacityTask"),
        checker=Part("entrolab.checkers.capacity:check"),
        figures=Part("entrolab.problems.capacity.figures:sections"),
        published=Part("entrolab.problems.capacity.figures:published"),
        best="sum rate",
        rises=True,
    ),
    Problem(
        command="mi",
        task=Part("entrolab.tasks.mi:MiTask"),
        checker=Part("entrolab.checkers.mi:check"),
        figures=Part("entrolab.problems.mi.figures:sections"),
        best="estimate",
        rises=None,
    ),
    Problem(
        command="bottleneck",
        task=Part("entrolab.tasks.bottleneck:BottleneckTask"),
        checker=Part("entrolab.checkers.bottleneck:check"),
        figures=Part("entrolab.problems.bottleneck.figures:sections"),
        published=Part("entrolab.problems.bottleneck.figures:published"),
        best="mean relevance over all rates",
        rises=True,
    ),
    Problem(
        command="decode",
        task=Part("entrolab.tasks.decode:DecodeTask"),
        checker=Part("entrolab.checkers.decode:check"),
        figures=Part("entrolab.problems.decode.figures:sections"),
        best="structural entropy",
        rises=False,
    ),
    Problem(
        command="learn",
        task=Part("entrolab.tasks.learn:LearnTask"),
        checker=Part("entrolab.checkers.learn:check"),
        figures=Part("entrolab.problems.decode.figures:sections"),
        best="decoding information",
        rises=True,
    ),
    Problem(
        command="observe",
        task=Part("entrolab.tasks.observe:ObserveTask"),
        checker=Part("entrolab.checkers.observe:check"),
        figures=Part("entrolab.problems.decode.figures:sections"),
        best="decoding information",
        rises=None,
    ),
    Problem(
        command="optimize",
        task=Part("entrolab.tasks.optimize:OptimizeTask"),
        checker=Part("entrolab.checkers.optimize:check"),
        figures=Part("entrolab.problems.questions.figures:sections"),
        best="best value",
        unit_of=lambda result: "" if result["denominator"] else result["units"],
        rises=lambda config: config["maximize"],
    ),
    Problem(
        command="check",
        task=Part("entrolab.tasks.check:CheckTask"),
        checker=Part("entrolab.checkers.check:check"),
        figures=Part("entrolab.problems.questions.figures:sections"),
        best="least relative slack",
        unit_of=lambda _: "",
        rises=lambda config: len(config["variables"]) > 8,  # then the prover closes in from below
    ),
    Problem(
        command="bound",
        task=Part("entrolab.tasks.bound:BoundTask"),
        checker=Part("entrolab.checkers.bound:check"),
        figures=Part("entrolab.problems.questions.figures:sections"),
        best="proved bound",
        unit_of=lambda result: "" if result["ratio"] else result["units"],
        rises=lambda config: not config["maximize"],
    ),
    Problem(
        command="code",
        task=Part("entrolab.tasks.code:CodeTask"),
        checker=Part("entrolab.checkers.code:check"),
        figures=Part("entrolab.problems.questions.figures:sections"),
        best="shortfall",
        rises=False,
    ),
)
