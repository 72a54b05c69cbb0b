"""LaTeX as it is pasted from a paper, and as a paper can print it."""

import re
import unicodedata

from entrolab.errors import Ambiguous, InputError

GREEK = [
    "alpha",
    "beta",
    "gamma",
    "delta",
    "epsilon",
    "varepsilon",
    "zeta",
    "eta",
    "theta",
    "iota",
    "kappa",
    "lambda",
    "mu",
    "nu",
    "xi",
    "pi",
    "rho",
    "sigma",
    "tau",
    "phi",
    "varphi",
    "chi",
    "psi",
    "omega",
    "Gamma",
    "Delta",
    "Theta",
    "Lambda",
    "Xi",
    "Pi",
    "Sigma",
    "Phi",
    "Psi",
    "Omega",
    "ell",
]
_ACCENTS = {"hat": "\u0302", "tilde": "\u0303", "bar": "\u0304", "check": "\u030c"}
_SIGNS = {
    "<=": "le leq leqslant",
    ">=": "ge geq geqslant",
    "!=": "ne neq",
    "|": "mid vert",
    "*": "cdot times",
    "->": "to rightarrow longrightarrow leftrightarrow longleftrightarrow multimap markov",
    "<-": "leftarrow gets",
    "_|_": "perp bot indep independent Perp",
    "..": "dots ldots cdots dotsc dotsb",
    "for": "forall",
    "in": "in",
    "log": "log",
    "ln": "ln",
    "mod": "bmod",
    "∖": "setminus backslash",
    "∅": "emptyset varnothing",
    "min": "min",
    "max": "max",
    "": "left right middle big Big bigg Bigg bigl bigr Bigl Bigr biggl biggr bigm nonumber notag "
    "displaystyle textstyle quad qquad",
}
_COMMANDS = {name: f" {sign} " for sign, names in _SIGNS.items() for name in names.split()}
_COMMANDS |= {name: f" {name}" for name in GREEK}
_COMMANDS |= {"sum": " sum", "log": " log", "circ": "∘", "ominus": "⊖", "prime": "'"}

_BRACED = r"\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}"
_ARGUMENT = rf"(?:\s*{_BRACED}|\s+(\w))"
_FONT = rf"\\(math(?:bf|sf|cal|bb|it|rm|tt)|boldsymbol|bm|text\w*|mbox|operatorname){_ARGUMENT}"
_UPRIGHT = ("mathrm", "mathit", "text", "mbox", "operatorname")  # these change no meaning
_DECORATION = "|".join(
    [
        r"\\(?:begin|end|label|tag)\*?\{[^{}]*\}(?:\{(?:[rclRCL]+|\d)\})?",
        r"\\[,;:! \[\]()]|[$&~]",
    ]
)


def from_latex(texts: list[str]) -> list[str]:
    """The texts in plain notation. One with no LaTeX in it stays as it is."""
    _require_one_font(" ".join(texts))
    return [_plain(text) if re.search(r"[\\$]", text) else text for text in texts]


def _require_one_font(text: str) -> None:
    """In a paper, a bold X and a plain X are two things."""
    if re.search(r"\\log\S*\s*(\\left|\\lvert)?\s*\|", text):
        raise InputError("log needs a number, such as an alphabet's size")
    fonts: dict[str, str] = {}
    bare = re.sub(r"\\[A-Za-z]+", " ", re.sub(_FONT, " ", text))
    for font, braced, letter in re.findall(_FONT, text):
        name = (braced or letter).strip()
        if font.startswith(_UPRIGHT) or name in ("H", "I"):
            continue
        if fonts.setdefault(name, font) != font or re.search(re.escape(name), bare):
            raise Ambiguous(f"{name} is set in two fonts; give it one, or use two names")


def _plain(text: str) -> str:
    text = re.sub(r"(?<!\\)%.*", "", text)
    text = re.sub(r"&&\s*\\text\w*\{[^{}]*\}", " ", text)  # the reason for a step
    is_display = "\\\\" in text or "\\begin" in text
    if is_display:  # then the source's own line breaks mean nothing
        text = re.sub(r"\\\\(\[[^\]]*\])?", "\n", re.sub(r"\s+", " ", text))
    text = re.sub(
        r",\s*\\q?quad(?!\s*\\(forall|text)|\s*\w\s*(=\s*\d+\s*,|\\in)|\s*\d\s*\\leq?\s+[a-z]\s*\\le)",
        ";",
        text,
    )
    text = re.sub(rf"\\(?:overset|stackrel){_BRACED}{_BRACED}", r"\2", text)
    text = re.sub(r"\\perp(\s*\\!)*\s*\\perp", r"\\perp", text)
    text = re.sub(_DECORATION, " ", re.sub(r"\\!|\\limits", "", text))
    text = re.sub(r"\\[dt]?frac\s*(\d)(\w)", r"\\frac{\1}{\2}", text)
    for pattern, plain in [
        (_FONT, lambda m: m[2] or m[3] or ""),
        (rf"\\(?:wide)?({'|'.join(_ACCENTS)}|overline){_ARGUMENT}", _accented),
        (rf"\\[dt]?frac{_BRACED}\s*{_BRACED}", r" ((\1)/(\2))"),
        (rf"\\[dt]?binom{_BRACED}\s*{_BRACED}", r" binom(\1,\2)"),
    ]:
        count = 1
        while count:
            text, count = re.subn(pattern, plain, text)  # type: ignore[call-overload]
    text = re.sub(r"\\([A-Za-z]+)", _command, text)
    text = re.sub(r"\^\{?'\}?", "'", text)
    if is_display:  # where a sign that starts a line goes on from the one above
        text = re.sub(r"\n\s*(?=[-+])", " ", text)
    text = re.sub(r"\\\{([^\\]*[HI]\s*\([^\\]*)\\\}", r"(\1)", text)  # braces that group
    text = text.replace("\\{", "{").replace("\\}", "}")
    return re.sub(r"\(\((\w+)\)/\((\w+)\)\)", r"(\1/\2)", re.sub(r"[ \t]+", " ", text))


def _accented(match: re.Match[str]) -> str:
    inside = (match[2] or match[3] or "").strip()
    return inside[:1] + _ACCENTS.get(match[1], _ACCENTS["bar"]) + inside[1:]


def _command(match: re.Match[str]) -> str:
    if match[1] not in _COMMANDS:
        raise InputError(f"the LaTeX command {match[0]:.40} is not known; write it out plainly")
    return _COMMANDS[match[1]]


def to_latex(text: str) -> str:
    """Plain notation as LaTeX's mathematics.

    >>> print(to_latex("3/2 I(X1;key|Y_12) >= alpha + log 3"))
    \\tfrac{3}{2} I(X_{1};\\mathit{key} \\mid Y_{12}) \\ge \\alpha + \\log 3
    """
    signs = {"<=": r"\le", ">=": r"\ge", "->": r"\to", "_|_": r"\perp", "|": r" \mid ", "*": r"\,"}
    pattern = r"(\d+)/(\d+)|(?<![\d.])([^\W\d_][\w'\u0300-\u036f]*)|[<>]=|->|_\|_|[|*]"

    def typeset(match: re.Match[str]) -> str:
        if match[1]:
            return rf"\tfrac{{{match[1]}}}{{{match[2]}}}"
        return _name(match[3]) if match[3] else signs[match[0]]

    return re.sub(pattern, typeset, text)


def _name(name: str) -> str:
    name = unicodedata.normalize("NFD", name)
    accents = [command for command, mark in _ACCENTS.items() if mark in name]
    bare = re.sub(r"['\u0300-\u036f]", "", name)
    stem, index = re.fullmatch(r"(.[^\d_]*)_?(.*)", bare).groups()  # type: ignore[union-attr]
    if len(stem) == 1 and (letter := unicodedata.name(stem, "")).startswith("GREEK"):
        spelt = letter.split()[-1].lower().replace("lamda", "lambda")
        spelt = spelt.title() if stem.isupper() else spelt
        stem = spelt if spelt in GREEK else stem
    if stem in (*GREEK, "log"):
        stem = "\\" + stem
    elif len(stem) > 1:
        stem = rf"\mathit{{{stem}}}"
    for accent in accents:
        stem = rf"\{accent}{{{stem}}}"
    return stem + (f"_{{{index.replace('_', ',')}}}" if index else "") + "'" * name.count("'")
