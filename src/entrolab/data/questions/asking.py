"""Puts a command's texts and problem files together into one question that has one reading."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from entrolab.data.questions.expressions import Question, read_question
from entrolab.data.questions.files import ProblemFile, is_problem_file, read_problem_file
from entrolab.data.questions.permutations import read_permutation
from entrolab.errors import InputError


@dataclass(frozen=True)
class Asked:
    """The texts, which need no file to be read again, and what they mean."""

    text: str
    given: list[str]
    symmetry: list[str]
    maximize: bool  # by a file, or by the nature of a tradeoff's rates
    tradeoff: list[str] | None
    remarks: list[str]
    question: Question


def ask(
    source: Any,
    given: Any,
    variables: Sequence[str] | str | None,
    symmetry: Sequence[str] | str,
    units: str,
    command: str,
    tradeoff: Sequence[str] | None = None,
) -> Asked:
    """``source`` and each of ``given`` is a text or a problem file."""
    main = read_problem_file(source) if is_problem_file(source) else None
    files, texts = [main] if main else [], list(main.given) if main else []
    for part in given if isinstance(given, list | tuple) else [given]:
        if is_problem_file(part):
            files.append(read_problem_file(part))
        texts += files[-1].given if is_problem_file(part) else [part]
    rates = list(tradeoff or (main.tradeoff if main and command == "bound" else None) or ())
    if rates and (len(rates) != 2 or rates[0] == rates[1]):
        raise InputError(f"a tradeoff needs two different rates, not {', '.join(rates)}")
    text = _main_text(main, command, bool(rates)) if main else source
    if text is None and not rates:
        raise InputError(f"{command} needs an expression, a file, or --tradeoff")
    if not isinstance(text, str | None):
        raise InputError(f"{command} needs a text or a file's name, not {text!r:.60}")
    whole = text if text is not None else " + ".join(f"({rate})" for rate in rates)

    typed = variables if isinstance(variables, str) else " ".join(variables or ())
    names = typed.replace(",", " ").split() or [name for file in files for name in file.variables]
    symmetries = [symmetry] if isinstance(symmetry, str) else list(symmetry)
    symmetries += [permutation for file in files for permutation in file.symmetry]
    try:
        question = read_question(whole, texts, names, command == "check", units, rates, asking=True)
        gains = [question.is_gain(rate) for rate in question.rates]
        if text is None and gains[0] != gains[1]:  # a cost and a gain have no useful sum
            whole = rates[gains.index(False)]
            question = read_question(whole, texts, question.variables, False, units, rates)
        for permutation in symmetries:
            read_permutation(permutation, question.variables, question.unknowns)
        _require_constrained(question, files)
    except InputError as error:
        if not files:
            raise
        raise type(error)(f"{files[0].place}: {error}") from None
    return Asked(
        text=whole,
        given=texts,
        symmetry=symmetries,
        maximize=(text is None and all(gains)) or bool(main and main.maximize),
        tradeoff=rates or None,
        remarks=[remark for file in files for remark in file.remarks],
        question=question,
    )


def _main_text(file: ProblemFile, command: str, has_rates: bool) -> str | None:
    text = ";\n".join(file.claims) if command == "check" else file.objective
    if text or has_rates:
        return text or None
    kind, example = ("claim", "R >= 1") if command == "check" else ("objective", "R")
    raise InputError(
        f'{file.place} has no {kind}; give one, as in: {command} "{example}" --given {file.place}'
    )


def _require_constrained(question: Question, files: Sequence[ProblemFile]) -> None:
    """A misspelt rate would be a new unknown, and would get a true and useless answer."""
    listed = [file.unknowns for file in files if file.unknowns is not None]
    if listed and len(listed) == len(files):
        for name in sorted(set(question.unknowns).difference(*listed)):
            raise InputError(f"{name} stands outside H( ) and I( ), and is not in AL")
    constrained = {name for form, _, _ in question.constraints for name in form.unknowns()}
    for name in (name for rate in question.rates for name in rate.unknowns()):
        if name not in constrained:
            known = ", ".join(sorted(constrained)) or "none"
            raise InputError(f"no constraint has the rate {name}; their unknowns are: {known}")
