"""From what people type to one syntax tree a statement. The grammar is in expressions.lark."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from importlib.resources import files
from itertools import pairwise
from typing import NamedTuple, TypeVar

import lark
from lark import Token, Tree

from entrolab.data.questions.indices import Scope
from entrolab.data.questions.latex import from_latex
from entrolab.data.questions.loops import Expander, outside_brackets
from entrolab.data.questions.parameters import parameters
from entrolab.errors import Ambiguous, InputError

MOST_CHARACTERS, MOST_STATEMENTS = 20_000, 20_000
_QUOTED_BEFORE, _QUOTED_AFTER = 60, 30  # characters around the place of a fault, in its message
_QUOTED_TOKEN = 20

_EXPECTED = {"NAME": "a variable", "NUMBER": "a number", "RELATION": "<=, >= or =", "RPAR": "')'"}
_EXPECTED |= {"_H": "H(…)", "_I": "I(…)", "_ARROW": "->", "SEMICOLON": "';'"}
_DASH = "[-−–—]"
# -o-, o-o and -o, with the letter or a ring. Where o is a variable, only " -o- " is a sign.
_RINGED = re.compile(
    rf"<?{_DASH}+ ?(?P<ring>[oO0∘○◦°•⊖]) ?{_DASH}+(?!>\s*$)>?"
    rf"|(?<=\s)(?:[o∘○]{_DASH}+[o∘○]?|{_DASH}+[o∘○])(?=\s)"
    rf"|(?<=[A-Z\d)])o?{_DASH}o(?=[A-Z(])"
)
_OPERATOR = r"[-+−–—*·×/<>=≤≥→↔,|]"
_ITIP_CALL = re.compile(r"\s*ITIP\s*\((\s*['\"].*['\"])\s*\)\s*;?\s*", re.I | re.S)

Item = TypeVar("Item")

# Text that parses, and that people also type with another meaning.
_DOUBTS = {
    r"\A\(\d+\)\s|\A\d+\.\s|(?<=[\d)])\s*\([\d.]+\)": (
        "this could be a number in a list or a factor; remove it, or write a * beside it"
    ),
    r"\A\w*[a-z]{2}\w*\s*:": (
        "this could be a label or a variable; remove it, or write a function as Y = f(X)"
    ),
    r"\blog\s*([\w.]+\s*/|\d+[a-z])": "this could act on the logarithm or its number; use brackets",
    r"(?<![^\W\d])\d[eE][-+]?\d{3}": "a power of ten may have two digits",
    r"(?<=[\w)])\s*(->|→|⟶)[^<←⟵]*(<-(?!-*>)|←|⟵)": (
        "arrows that meet make no Markov chain; write an independence, such as X _|_ Z"
    ),
    r"(<=|≤).*(>=|≥)|(>=|≥).*(<=|≤)": "these signs point both ways; split the statement in two",
}


class Statement(NamedTuple):
    text: str  # with any line break that does not end it
    tree: Tree[Token]
    typed: str = ""  # before any family, sum or parameter was written out


class Statements(NamedTuple):
    asked: list[Statement]
    given: list[Statement]
    parameters: Scope


def read_statements(
    asked: str,
    given: Sequence[str],
    objective: bool,
    units: str,
    rates: Sequence[str],
    asking: bool,
) -> Statements:
    """The statements of ``asked``, or its one expression and the ``rates``; and those ``given``."""
    texts = [asked, *given]
    if call := _ITIP_CALL.fullmatch(asked):
        texts[:1] = [quoted for _, quoted in re.findall(r"(['\"])(.*?)\1\s*(?:,|$)", call[1], re.S)]
    for text in texts:
        if asking and len(text) > MOST_CHARACTERS:
            raise InputError(
                f"an expression may have {MOST_CHARACTERS:,} characters, not {len(text):,}"
            )
    texts = [_in_base(text, units) for text in from_latex([*texts, *rates])]
    texts, rates = texts[: len(texts) - len(rates)], texts[len(texts) - len(rates) :]
    bare = " ".join(_RINGED.sub(" ", text) for text in texts)
    first = _parts(texts[0] if objective else _with_arrows(texts[0], bare))
    rest = [part for text in texts[1:] for part in _parts(_with_arrows(text, bare))]

    scope, rest = parameters(rest, rates)
    expander = Expander(texts, scope)

    def read(parts: list[str], expression: bool) -> list[Statement]:
        pairs = [(typed, p) for typed, plains in map(expander.statements, parts) for p in plains]
        if len(pairs) > MOST_STATEMENTS:
            raise InputError(f"there are more than {MOST_STATEMENTS:,} constraints")
        return [
            Statement(plain, _parse(plain, "sum" if expression else _kind(plain)), typed)
            for typed, plain in pairs
        ]

    statements = read(first, objective)
    if not statements or (objective and len(statements) > 1):
        raise InputError("give one expression" if objective else "give a statement")
    found = Statements(statements + read(list(rates), True), read(rest, False), scope)
    expander.families.require_one_reading()
    return found


def _in_base(text: str, units: str) -> str:
    """With a plain log for the logarithm of the units, and no other."""

    def plain(match: re.Match[str]) -> str:
        base = "e" if match[0].startswith("ln") else re.sub(r"[^\de]", "", match[0])
        if base != {"bits": "2", "nats": "e"}[units]:
            cause = f"this logarithm is not in {units}; write log, or change --units"
            raise InputError(located(text, match.start(), cause))
        return "log".ljust(len(match[0]) + 1)

    based = r"log_\{?(?:\d+|e)\}?|log\d+(?=\s*\(|\s+\d)|ln(?=\s*[(\d])"
    return re.sub(rf"(?<![^\W\d])(?:{based})", plain, text)


def _kind(text: str) -> str:
    """Where the grammar starts: a "relation" is between numbers, and a "structure" of variables."""
    if re.search(r"[HI]\s*\(", text):
        return "relation"
    if re.search(r"=\s*[fgh]\w{0,8}\s*\(", text) or not re.search(r"[=≤≥]|<(?!-)|(?<!-)>", text):
        return "structure"
    return "relation" if re.search(r"[-+−*/<>≤≥]|(?<![\w{])(\d|log)", text) else "structure"


def _with_arrows(text: str, bare: str) -> str:
    """With → for each sign like -o-, at the same columns. ``bare`` is all texts without them."""

    def arrow(sign: re.Match[str]) -> str:
        ring = sign["ring"] or "o"
        set_apart = re.fullmatch(r"\s\S+\s", text[max(0, sign.start() - 1) : sign.end() + 1])
        is_variable = ring in "oO" and re.search(rf"\b{ring}\b", bare) and not set_apart
        is_number = ring == "0" and re.search(r"[HI]\s*\(", text)
        return sign[0] if is_variable or is_number else "→".center(len(sign[0]))

    return _RINGED.sub(arrow, text)


def _parts(text: str) -> list[str]:
    """Lines and semicolons end a statement, unless an operator shows that a line goes on."""
    text = re.sub(r"(^|\s)#.*", r"\1", text)
    parts: list[str] = []
    begin = 0
    may_go_on = False  # whether there is a last part, and no semicolon has ended it
    for end in outside_brackets(r"[;\n\r\v\f\x85\u2028\u2029]", text + "\n"):
        part = re.sub(r"(?<=[\w)'′])\.$", "", text[begin : end.start()].strip())  # a full stop
        begin = end.end()
        if part:
            if may_go_on and _continues(parts[-1], part):
                part = f"{parts.pop()}\n{part}"
            parts.append(part)
            may_go_on = True
        if end[0] == ";":
            may_go_on = False
    if text[begin:].strip():  # its brackets do not match
        parts.append(text[begin:])
    return [part.removesuffix(",") for part in parts]


def _continues(above: str, line: str) -> bool:
    """Whether an operator joins them, other than a comma between two whole statements."""
    if above.endswith(",") and _stands_alone(line) and _stands_alone(above[:-1]):
        return False
    return bool(re.search(f"{_OPERATOR}$", above) or re.match(_OPERATOR, line))


def _stands_alone(text: str) -> bool:
    """Whether it is a whole statement about some variable."""
    try:
        tree = _parse(text, _kind(text))
    except InputError:
        return False
    named = any(tree.find_data("names")) or any(tree.find_data("unknown"))
    return named and not (tree.data == "chain" and len(tree.children) < 3)


def require_one_reading(statement: Statement, unknowns: Collection[str]) -> None:
    """Raise if people also type this with another meaning.

    H(X) <= 1 H(Y) <= 1 is a chain of inequalities, or two with nothing between them.
    """
    text, tree, typed = statement
    for power in re.finditer(r"(?<![^\W\d])\d([eE]\d+)", text):
        if power[1] in unknowns:
            cause = f"this could be a power of ten or a multiple of {power[1]}; write a * between"
            raise Ambiguous(located(text, power.start(), cause))
    for line in outside_brackets("\n", text):
        if _stands_alone(text[: line.start()]) and _stands_alone(text[line.end() :]):
            cause = (
                "this sign could mark an item of a list, go on from the line above, or negate; "
                "remove it, join the lines, or end the line above with a semicolon"
            )
            raise Ambiguous(located(text, line.end(), cause))
    for call in re.finditer(
        r"(?<![^\W\d])([^\W\d]\w*)\(", typed if tree.data == "relation" else ""
    ):
        if call[1] in unknowns:
            cause = f"{call[1]} is an unknown, and no function; remove the brackets, or add a *"
            raise Ambiguous(located(typed, call.start(), cause))
    for pattern, cause in _DOUBTS.items():
        if doubt := re.search(pattern, typed or text, re.S):
            raise Ambiguous(located(typed or text, doubt.start(), cause))
    if tree.data == "chain":
        _require_plain_chain(text, [group for group in tree.children if isinstance(group, Tree)])
    if len(tree.children) <= 3:  # too few for two statements
        return
    for gap in outside_brackets(r"(?<=[\w)'.])(?:\s*,\s*|\s+)(?=[\w(])", text):
        left, right = text[: gap.start()], text[gap.end() :]
        if _stands_alone(left) and _stands_alone(right):
            joined = "a * after a coefficient" if tree.data == "relation" else "a group in brackets"
            cause = f"a new statement could start here; put a semicolon between two, or {joined}"
            raise Ambiguous(located(text, gap.end(), cause))


def _require_plain_chain(text: str, groups: list[Tree[Token]]) -> None:
    """In X -> Y -> X-hat and X -e- Y -e- Z, not every dash is an arrow."""
    signs = [text[a.meta.end_pos : b.meta.start_pos].strip("() \n") for a, b in pairwise(groups)]
    repeated = len(groups) > 4 and groups[1] == groups[3]
    if "-" in signs and (repeated or len(set(signs)) > 1):
        cause = "a dash here may be part of a name or a sign; write every arrow as ->"
        raise Ambiguous(located(text, groups[signs.index("-")].meta.end_pos, cause))


@cache
def _parser() -> lark.Lark:
    grammar = files(__package__).joinpath("expressions.lark").read_text("utf-8")
    starts = ["relation", "structure", "sum"]
    return lark.Lark(grammar, parser="lalr", start=starts, propagate_positions=True)


@lru_cache(4096)
def _parse(text: str, start: str) -> Tree[Token]:
    try:
        return _parser().parse(text, start)
    except lark.UnexpectedInput as error:
        token = getattr(error, "token", None)
        ended = token is not None and token.type == "$END"
        at = len(text.rstrip()) if ended else error.pos_in_stream or 0
        allowed = getattr(error, "accepts", None) or getattr(error, "allowed", None) or ()
        if ended:
            cause = "it ends too early"
        else:
            cause = f"unexpected {str(token or text[at])[:_QUOTED_TOKEN]!r}"
        if hints := [hint for name, hint in _EXPECTED.items() if name in allowed]:
            cause += f"; expected {' or '.join(hints)}"
        if re.search(r"log\s*$", text[:at]):
            cause = "log needs a number, such as an alphabet's size"
        elif ".." in text:
            cause = "dots may stand only between two members of one family; write a sum or a loop"
        elif re.search(r"\b(min|max)\b", text):
            cause = "min and max must be a whole side, as in R <= min(a, b) or R >= max(a, b)"
        elif re.match(r"[^(]*[^<>]=", text) and "H(" not in text and "I(" not in text:
            cause += "; a function is written Z = f(X,Y)"
        if ended and text.count("(") > text.count(")"):
            cause += "; in a YAML list in [ ], an item with a comma needs quotes"
        raise InputError(located(text, at, cause)) from None


def conditioned(parts: list[Item | None]) -> tuple[list[Item], Item | None]:
    """A rule's parts before its "|", and the one after it, which is None if there is no "|"."""
    return [part for part in parts[:-1] if part is not None], parts[-1]


@contextmanager
def at(text: str, position: int | None) -> Iterator[None]:
    """An ``InputError`` inside points to that place in the text."""
    try:
        yield
    except InputError as error:
        raise type(error)(located(text, position or 0, str(error))) from None


def located(text: str, at: int, cause: str) -> str:
    """A message that quotes the text, with a caret under its character ``at``, from 0."""
    start = max(0, at - _QUOTED_BEFORE)
    quoted = re.sub(r"\s", " ", text)[start : at + _QUOTED_AFTER]
    return f"column {at + 1}: {cause}\n  {quoted}\n  {' ' * (at - start)}^"
