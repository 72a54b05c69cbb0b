"""The commands that solve a problem. Each poses its instance, and hands that to its task."""

import inspect
import textwrap
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import Any, ParamSpec, TypeVar

from entrolab.commands.base import command
from entrolab.data import run_folder
from entrolab.problems.bottleneck.instance import pose_bottleneck
from entrolab.problems.bottleneck.result import BottleneckResult
from entrolab.problems.capacity.instance import pose_capacity
from entrolab.problems.capacity.result import CapacityResult
from entrolab.problems.code.instance import pose_code
from entrolab.problems.code.result import CodeResult
from entrolab.problems.decode.instance import pose_decode
from entrolab.problems.decode.result import DecodeResult
from entrolab.problems.entropic.instance import pose_ingleton, pose_target
from entrolab.problems.entropic.result import IngletonResult, TargetResult
from entrolab.problems.inner_bound.instance import pose_inner_bound
from entrolab.problems.inner_bound.result import InnerBoundResult
from entrolab.problems.instance import Instance, posed
from entrolab.problems.learn.instance import pose_learn, pose_observe
from entrolab.problems.learn.result import LearnResult, ObserveResult
from entrolab.problems.mi.instance import pose_mi
from entrolab.problems.mi.result import MiResult
from entrolab.problems.questions.instance import pose_bound, pose_check, pose_optimize
from entrolab.problems.questions.result import BoundResult, CheckResult, OptimizeResult
from entrolab.problems.results import Result
from entrolab.runtime.cluster import is_lead_process, launched_place
from entrolab.runtime.workers import started_early

Inputs = ParamSpec("Inputs")
Answer = TypeVar("Answer", bound=Result)


def solving(
    pose: Callable[Inputs, Instance], result: type[Answer], returns: str
) -> Callable[Inputs, Answer]:
    """Make and register the command of a problem.

    Args:
        pose: Reads the inputs. The command has its signature and its docstring.
        result: The type of the answer, which names the command.
        returns: The docstring's account of the answer.
    """

    def solve(**options: Any) -> Any:
        return _solve(posed(pose, options), options)

    solve.__module__ = "entrolab"
    solve.__name__ = solve.__qualname__ = result.command.replace("-", "_")
    account = textwrap.fill(returns, 96, initial_indent="    ", subsequent_indent="    ")
    solve.__doc__ = f"{inspect.getdoc(pose)}\n\nReturns:\n{account}"
    signature = inspect.signature(pose).replace(return_annotation=result)
    solve.__signature__ = signature  # type: ignore[attr-defined]
    return command(solve)  # type: ignore[arg-type]


def _solve(instance: Instance, options: dict[str, Any]) -> Result | None:
    started = monotonic()
    if (result := instance.answer_at_once()) is None:
        with started_early(0 if launched_place() else options["devices"] - 1):
            from entrolab.runtime.session import solve  # only now, since it imports torch

            return solve(instance, options)
    folder = None if options["out"] is None else Path(options["out"])
    seconds = monotonic() - started
    result = replace(result, solve_seconds=seconds, out=folder, read=instance.intake.lines())
    if folder and is_lead_process():
        files = {run_folder.CONFIG: instance.config(), run_folder.RESULT: result.record()}
        with run_folder.locked(folder):
            run_folder.require_unused(folder)
            run_folder.write(folder, result.files() | instance.files() | files)
    return result


ingleton = solving(
    pose_ingleton,
    IngletonResult,
    "The score or index in ``value``, and ``pmf``, with one axis a variable, which attains it.",
)
target = solving(
    pose_target,
    TargetResult,
    "In ``value``, the tangent of the angle between the target and the entropy vector of "
    "``pmf``. ``entropic`` is true if integer ``weights`` prove that a multiple of the target "
    "is entropic.",
)
optimize = solving(
    pose_optimize,
    OptimizeResult,
    "``value``, which ``pmf`` attains. ``bound`` holds at every alphabet and ``alphabet_bound`` "
    "at this one; ``optimal`` says whether the value meets the second.",
)
check = solving(
    pose_check,
    CheckResult,
    "``verdict`` is proved, with ``proofs``; refuted, with a counterexample in ``pmf`` whose "
    "axes are the ``variables``; or open. ``shannon`` says whether Shannon's inequalities imply "
    "the claim, and is None if that is not known.",
)
bound = solving(
    pose_bound,
    BoundResult,
    "The best bound that is proved: ``value``, and ``exact`` as a fraction. ``tight`` is true if a "
    "polymatroid attains it. A tradeoff has ``edges`` and ``corners``; ``latex()`` has the proofs.",
)
inner_bound = solving(
    pose_inner_bound,
    InnerBoundResult,
    "The share of the pyramid that is filled, in percent: ``value``, within ``low`` and "
    "``high`` with 99% confidence. ``pmfs`` has shape (points, k, k, k, k).",
)
capacity = solving(
    pose_capacity,
    CapacityResult,
    "The sum rate in ``value``, with ``low`` and, where a converse is known, ``high``. "
    "``region`` has shape (points, users), and ``slots`` holds the input laws.",
)
mi = solving(
    pose_mi,
    MiResult,
    "The estimate in ``value``. ``low`` and ``high`` are a 95% interval for sampling error alone.",
)
bottleneck = solving(
    pose_bottleneck,
    BottleneckResult,
    "The curve in ``rates``, ``relevances`` and ``uppers``, and ``encoders`` of shape (points, "
    "X, T). ``value`` is the most I(T;Y) found within ``rate``, and ``high`` bounds it.",
)
decode = solving(
    pose_decode,
    DecodeResult,
    "The tree's structural entropy in ``value``. Row i of ``paths``, of shape (nodes, height − "
    "1), holds the modules of ``nodes[i]``; ``partition()`` gives them as sets.",
)
learn = solving(
    pose_learn,
    LearnResult,
    "The decoding information in ``value``, the tree as for ``decode``, and the ``machine``. "
    "``knowledge_tree()`` lists the features of each module.",
)
observe = solving(
    pose_observe,
    ObserveResult,
    "The grown machine, as for ``learn``. ``predicted`` has each new row's label as it was "
    "predicted before the row was learnt, and ``accuracy`` the share that were right.",
)
code = solving(
    pose_code,
    CodeResult,
    "``verdict`` is found or open. ``tables`` has each message's function, with one axis an "
    "input, and ``value`` is what cannot be decoded plus what leaks.",
)
