"""A question about entropies: its variables and unknowns, and what it says about them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from lark import Token, Tree

from entrolab.data.questions import variables as naming
from entrolab.data.questions.indices import Scope
from entrolab.data.questions.latex import GREEK
from entrolab.data.questions.meaning import Meaning, Quotient
from entrolab.data.questions.statements import Statement, at, read_statements, require_one_reading
from entrolab.data.questions.wording import Wording
from entrolab.errors import Ambiguous, InputError
from entrolab.information.forms import MOST_VARIABLES, Form, Relation, set_of, sign

MOST_WORDS, MOST_UNKNOWNS = 1000, 200
_MOST_LETTERS = 100  # in a word
_MOST_LINES = 12  # of constraints, above an answer
_NO_UNKNOWNS = re.compile(
    r"(?i:bits?|nats?|bytes?|inf(ty|inity)?|nan|ln\d*|sum|for|if|and|or)|min|max|H|I|[\d∅].*"
)


@dataclass(frozen=True)
class Question:
    """``claims`` is empty for an expression, and ``objective`` is None for a statement."""

    variables: list[str]
    unknowns: list[str]  # real numbers, none of them negative
    units: str
    objective: Quotient | None
    claims: list[Relation]
    constraints: list[Relation]
    wording: str  # of the claim or the objective, as it was understood
    given: list[str]  # likewise, of each constraint
    parameters: Scope
    rates: list[Form]  # the two of a tradeoff, or none

    def holds_at_zero(self) -> bool:
        """Whether constant variables, with unknowns of 0, meet the constraints."""
        signs = ((sign(form.constant(), self.units), equal) for form, equal, _ in self.constraints)
        return all(s == 0 if equal else s >= 0 for s, equal in signs)

    def is_gain(self, rate: Form) -> bool:
        """Whether a user wants it large: if the constraints limit it only from above; or from both
        sides or neither, but let everything be 0."""
        sides = [side for c in self.constraints for side in c.sides()]
        sides = [side for side in sides if len(side - side.constant()) > 1]  # not R >= 1
        limits = {
            "below" if side[name] * c > 0 else "above"
            for name, c in rate.unknowns().items()
            for side in sides
            if name in side
        }
        return limits == {"above"} if len(limits) == 1 else self.holds_at_zero()

    def directions(self) -> list[Form]:
        """The forms that the claim says are non-negative; an equality says so of two."""
        return [side for claim in self.claims for side in claim.sides()]

    def lines(self, verb: str, whole: bool = False) -> dict[str, str]:
        """Labelled lines for the top of an answer; ``verb`` labels the question itself."""
        lines = {verb: self.wording}
        shown = self.given if whole or len(self.given) <= _MOST_LINES else self.given[:_MOST_LINES]
        for number, text in enumerate(shown, 1):
            lines["given" if len(self.given) == 1 else f"given {number}"] = text
        if len(shown) < len(self.given):
            lines["given"] = f"and {len(self.given) - len(shown)} more, as in question.txt"
        if self.parameters:
            lines["with"] = ", ".join(
                f"{name} = {value}" for name, value in self.parameters.items()
            )
        lines["variables"] = ", ".join(self.variables)
        if self.unknowns:
            lines["unknowns"] = f"{', '.join(self.unknowns)} (real, and not negative)"
        return lines


def read_question(
    text: str,
    given: Sequence[str],
    variables: Sequence[str] | None,
    statement: bool,
    units: str = "bits",
    rates: Sequence[str] = (),
    asking: bool = False,
) -> Question:
    """What the texts mean, as linear forms in the joint entropies.

    Args:
        text: The claims if ``statement``, and otherwise the objective.
        given: The constraints. Each text may hold several.
        variables: The names, in order. If there are none, they are found and sorted.
        units: Of the constants, and so the base of their logarithms.
        rates: Two more expressions, for a tradeoff.
        asking: Whether the user is asking now, so that a text with two readings is refused.
    """
    return _read(text, tuple(given), tuple(variables or ()), statement, units, tuple(rates), asking)


@lru_cache(8)
def _read(
    text: str,
    given: tuple[str, ...],
    variables: tuple[str, ...],
    statement: bool,
    units: str,
    rates: tuple[str, ...],
    asking: bool,
) -> Question:
    if units not in ("bits", "nats"):
        raise InputError(f"units are bits or nats, not {units!r:.40}")
    asked, constraints, parameters = read_statements(
        text, given, not statement, units, rates, asking
    )
    statements, unknowns = _with_unknowns([*asked, *constraints])
    asked, constraints = statements[: len(asked)], statements[len(asked) :]
    if asking:
        for part in statements:
            require_one_reading(part, unknowns)
        naming.require_unmerged({str(word) for _, row in _name_lists(statements) for word in row})
    declared = [naming.plain(name) for name in variables]
    meanings = _meanings(statements, declared, counted=not statement)
    used = {name for names in meanings.values() for name in names}
    order = declared or sorted(used, key=naming.natural_order)
    if asking:
        _require_plain_unknowns(unknowns, parameters, order)
        naming.require_distinct(unknowns, "rename one")
    if (asking and not order) or len(order) > MOST_VARIABLES or len(set(order)) < len(order):
        raise InputError(
            f"a question needs 1 to {MOST_VARIABLES} different variables, "
            f"inside H( ) and I( ), not {len(order)}: {', '.join(order):.200}"
        )
    sets = {word: set_of(map(order.index, names)) for word, names in meanings.items()}
    meaning, words = Meaning(sets, units), Wording(meanings)
    quotients = [] if statement else list(map(meaning.objective, asked))
    if any(not bottom.is_constant() for _, bottom in quotients[1:]):
        raise InputError("a rate of a tradeoff cannot be a ratio")
    return Question(
        rates=[top for top, _ in quotients[1:]],
        variables=order,
        unknowns=sorted(unknowns, key=naming.natural_order),
        units=units,
        parameters=parameters,
        objective=None if statement else quotients[0],
        claims=meaning.relations(asked) if statement else [],
        constraints=meaning.relations(constraints),
        wording="; ".join(map(words.of, asked[: len(asked) - len(rates)])),
        given=[words.of(part) for part in constraints],
    )


def _with_unknowns(statements: list[Statement]) -> tuple[list[Statement], set[str]]:
    """R1 = R2 is about numbers if either is one elsewhere, and otherwise about variables."""
    statements, changed = list(statements), True
    while changed:
        nodes = (node for _, tree, _ in statements for node in tree.find_data("unknown"))
        unknowns, changed = {naming.plain(str(node.children[0])) for node in nodes}, False
        for position, (text, tree, _) in enumerate(statements):
            sides = [row for _, row in _name_lists([Statement(text, tree)])]
            words = [row[0] for row in sides if len(row) == 1] if tree.data == "equality" else []
            if len(words) == len(sides) and unknowns & set(map(naming.plain, words)):
                parts = [p for w in words for p in (Token("RELATION", "="), Tree("unknown", [w]))]
                statements[position], changed = Statement(text, Tree("relation", parts[1:])), True
    return statements, unknowns


def _require_plain_unknowns(unknowns: set[str], parameters: Scope, variables: list[str]) -> None:
    """A slip of the pen must not become a free number."""
    if len(unknowns) > MOST_UNKNOWNS:
        raise InputError(f"a question may have {MOST_UNKNOWNS} unknowns, not {len(unknowns)}")
    for name in sorted({*unknowns, *parameters}):
        if name in variables:
            raise Ambiguous(
                f"{name} is both a random variable and, outside H( ) and I( ), a number; "
                f"write H({name}) for its entropy, or Z = f(X,Y) for a function, or rename one"
            )
        if _NO_UNKNOWNS.fullmatch(name):
            raise InputError(
                f"{name!r} cannot stand here: a name outside H( ) and I( ) is an unknown"
            )
        for factor in parameters if name in unknowns else ():
            rest = name.removeprefix(factor)
            if rest in {*unknowns, *parameters, *GREEK} - {name} or (
                rest != name and len(rest) == 1 and rest.isalpha()
            ):
                raise Ambiguous(
                    f"{name} could be one unknown or {factor}*{rest}; write that, or rename it"
                )
        if name[0] == "n" and name[1:2].isupper():
            raise Ambiguous(
                f"{name} could be one unknown or n times {name[1:]}; "
                'add --given "n = 4", or rename it'
            )


def _name_lists(statements: list[Statement]) -> list[tuple[str, list[Token]]]:
    """Each list of variables, such as X,Y, after the text of its statement."""
    return [
        (text, [word for word in node.children if isinstance(word, Token) and word != naming.EMPTY])
        for text, tree, _ in statements
        for node in tree.find_data("names")
    ]


def _meanings(
    statements: list[Statement], declared: list[str], counted: bool
) -> dict[str, list[str]]:
    """The variables that each word stands for."""
    lists = _name_lists(statements)
    words = {naming.plain(token) for _, row in lists for token in row}
    if len(words) > MOST_WORDS or max(map(len, words), default=0) > _MOST_LETTERS:
        raise InputError(
            f"a question may have {MOST_WORDS} different words of {_MOST_LETTERS} letters"
        )
    alone = {naming.plain(row[0]) for _, row in lists if len(row) == 1}
    meanings: dict[str, list[str]] = {}
    seen = set()
    for text, row in lists:
        names = [naming.plain(token) for token in row]
        for token, word in zip(row, names, strict=True):
            beside = frozenset(() if declared or naming.is_one_piece(word) else names) - {word}
            if (token, beside) in seen:
                continue
            seen.add((token, beside))
            with at(text, token.start_pos):
                if declared:
                    meanings[str(token)] = naming.spelt_from(word, declared)
                else:
                    meanings[str(token)] = naming.meaning(word, words, beside, counted)
        if not declared:
            _require_commas(text, row, alone)
    if not declared:
        naming.require_distinct(
            {name for names in meanings.values() for name in names}, "use --variables"
        )
    return meanings


def _require_commas(text: str, row: list[Token], alone: set[str]) -> None:
    """A space may stand for a comma only between words that are plainly two variables."""
    for left, right in pairwise(row):
        if "," not in text[left.end_pos : right.start_pos]:
            with at(text, right.start_pos):
                naming.require_apart(naming.plain(left), naming.plain(right), alone)
