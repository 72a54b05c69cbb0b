"""Problem files: YAML of our own, and the CAI toolbox's .pd."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from entrolab.data.questions.permutations import cycles, generating
from entrolab.data.text import MOST_BYTES, parse_yaml, read_saved_text
from entrolab.errors import Ambiguous, InputError

_SUFFIXES = (".yaml", ".yml", ".pd")
Model = TypeVar("Model", bound=BaseModel)


@dataclass(frozen=True)
class ProblemFile:
    """What a file holds, as the texts of a command's options."""

    place: str
    given: list[str]
    claims: list[str] = field(default_factory=list)
    objective: str | None = None
    maximize: bool = False
    tradeoff: list[str] | None = None
    variables: list[str] = field(default_factory=list)
    symmetry: list[str] = field(default_factory=list)
    unknowns: list[str] | None = None  # if the file lists them
    remarks: list[str] = field(default_factory=list)


def _listed(value: object) -> object:
    """One text may stand for a list of one. YAML reads ITIP's "Z: X" as a mapping."""
    items = value if isinstance(value, list) else [] if value is None else [value]
    return [
        " : ".join(map(str, *i.items())) if isinstance(i, dict) and len(i) == 1 else i
        for i in items
    ]


def _words(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


Texts = Annotated[list[str], BeforeValidator(_listed)]
Words = Annotated[list[str], BeforeValidator(_words)]


class _Yaml(BaseModel):
    model_config = ConfigDict(extra="forbid")

    let: dict[str, int | float | str] = {}
    variables: Words = []
    given: Texts = Field([], validation_alias=AliasChoices("given", "constraints"))
    symmetry: Texts = []
    claim: Texts = Field([], validation_alias=AliasChoices("claim", "claims", "inequality"))
    minimize: str | None = Field(None, validation_alias=AliasChoices("minimize", "minimise"))
    maximize: str | None = Field(None, validation_alias=AliasChoices("maximize", "maximise"))
    tradeoff: Words | None = None


class _Dependence(BaseModel):
    dependent: list[str] = Field(min_length=1)
    given: list[str] = []


class _Independence(BaseModel):
    independent: list[str] = Field(min_length=2)
    given: list[str] = []


class _Pd(BaseModel):
    model_config = ConfigDict(extra="forbid")

    variables: list[str] = Field(alias="RV", min_length=1)
    unknowns: list[str] = Field([], alias="AL")
    objective: str = Field("", alias="O")
    dependences: list[_Dependence] = Field([], alias="D")
    independences: list[_Independence] = Field([], alias="I")
    constraints: list[str] = Field([], alias="BC")
    claims: list[str] = Field([], alias="BP")
    symmetries: list[list[str]] = Field([], alias="S")


def is_problem_file(source: object) -> bool:
    """Whether it names or holds a whole problem, and is no expression."""
    if isinstance(source, str):
        return source.strip().lower().endswith(_SUFFIXES) and "\n" not in source
    return isinstance(source, Path | Mapping)


def read_problem_file(source: Any) -> ProblemFile:
    """From a path, or from a mapping like a YAML file."""
    if isinstance(source, Mapping):
        return _from_yaml(source, "the problem")
    path = Path(source)
    if path.suffix.lower() == ".pd":
        return _from_pd(read_saved_text(path, MOST_BYTES)[0], str(path))
    text = read_saved_text(path, MOST_BYTES)[0]
    if folded := re.search(r"(?m)^( *)- (?![|>]).*\n\1 +- ", text):  # YAML would join the two lines
        line = text.count("\n", 0, folded.end()) + 1
        raise Ambiguous(
            f"{path}, line {line}: this dash could start an item or be a minus; indent it as the "
            "item above, or end that line with the minus"
        )
    return _from_yaml(parse_yaml(text, str(path)), str(path))


def _validated(model: type[Model], content: Mapping[str, Any], place: str) -> Model:
    try:
        return model.model_validate(content)
    except ValidationError as errors:
        error = errors.errors()[-1]
        path = ", ".join(str(p + 1) if isinstance(p, int) else p for p in error["loc"])
        cause = error["msg"].lower()
        if error["type"] == "extra_forbidden":
            keys = (about.alias or name for name, about in model.model_fields.items())
            cause = f"this is not one of the keys {', '.join(keys)}"
        raise InputError(f"{place}: {path}: {cause}") from None


def _from_yaml(content: object, place: str) -> ProblemFile:
    if not isinstance(content, Mapping):
        raise InputError(f"{place} must hold keys such as given, and claim or minimize")
    lowered = {str(key).lower(): value for key, value in content.items()}
    if len(lowered) < len(content):
        raise InputError(f"{place} gives a key twice")
    if "sources" in lowered:
        raise InputError(
            f"{place} lists sources and messages, which is a problem for: entrolab code"
        )
    problem = _validated(_Yaml, lowered, place)
    if problem.minimize and problem.maximize:
        raise InputError(f"{place} may have minimize or maximize, but not both")
    return ProblemFile(
        place=place,
        given=[*(f"let {name} = {value}" for name, value in problem.let.items()), *problem.given],
        claims=problem.claim,
        objective=problem.minimize or problem.maximize,
        maximize=bool(problem.maximize),
        tradeoff=problem.tradeoff,
        variables=problem.variables,
        symmetry=problem.symmetry,
    )


def _from_pd(text: str, place: str) -> ProblemFile:
    """JSON after the word PD. The toolbox's own options and queries are left aside."""
    text = "\n".join("" if line.lstrip().startswith("#") else line for line in text.splitlines())
    start = re.search(r"(?m)^\s*PD\s*(?=\{)", text)
    if not start:
        raise InputError(f"{place} has no line PD before its JSON")
    try:
        content, _ = json.JSONDecoder(object_pairs_hook=_unique).raw_decode(text, start.end())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{place}: {error}") from None
    ignored = [key for key in ("QU", "SE", "OPT", "CMD") if content.pop(key, None)]
    problem = _validated(_Pd, content, place)
    names = problem.variables
    given = [
        f"({','.join(d.dependent)}) = f({','.join(d.given)})"
        if d.given
        else f"H({','.join(d.dependent)}) = 0"
        for d in problem.dependences
    ]
    for part in problem.independences:
        condition = f" | {','.join(part.given)}" if part.given else ""
        given.append(f"indep({','.join(part.independent)}{condition})")
    for number, row in enumerate(problem.symmetries, 1):
        if sorted(row) != sorted(names):
            raise InputError(f"{place}: S, {number}: it does not list each variable of RV once")
    # Each row stands to the first as an image to its original.
    first = problem.symmetries[0] if problem.symmetries else names
    rows = (dict(zip(first, row, strict=True)) for row in problem.symmetries)
    permutations = [tuple(names.index(row[name]) for name in names) for row in rows]
    return ProblemFile(
        place=place,
        given=given + problem.constraints,
        claims=problem.claims,
        objective=problem.objective or None,
        variables=names,
        symmetry=[cycles(permutation, names) for permutation in generating(permutations)],
        unknowns=problem.unknowns,
        remarks=[f"{place}: {', '.join(ignored)} not used"] if ignored else [],
    )


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    keys = [key for key, _ in pairs]
    if twice := [key for key in dict(pairs) if keys.count(key) > 1]:
        raise ValueError(f"{twice[0]} is given twice")
    return dict(pairs)
