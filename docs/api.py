"""Prints api.md from the docstrings."""

import inspect

import docstring_parser

from entrolab.commands.base import COMMANDS
from entrolab.data.options import SHARED_OPTIONS


def inline(text):
    return " ".join(text.replace("``", "`").replace("|", r"\|").split())


def arguments(docstring, defaults):
    rows = (
        f"| `{p.arg_name}` | {defaults.get(p.arg_name, '')} | {inline(p.description)} |"
        for p in docstring.params
    )
    return "\n".join(["| Argument | Default | Meaning |", "|---|---|---|", *rows])


def defaults_of(entry):
    fields = entry.model.model_fields.items()
    return {k: "required" if field.is_required() else f"`{field.default!r}`" for k, field in fields}


def section(entry):
    docstring = docstring_parser.parse(entry.function.__doc__)
    parts = [f"## {entry.function.__name__}", docstring.short_description]
    parts.append(arguments(docstring, defaults_of(entry)))
    if shared := entry.shared_groups():
        links = (f"[{name.lower()}](#{name.lower().replace(' ', '-')})" for name in shared)
        parts.append(f"It also takes the {' and the '.join(links)}.")
    kind = inspect.signature(entry.function).return_annotation.__name__
    parts.append(f"**Returns** `{kind}`. {inline(docstring.returns.description)}")
    return "\n\n".join(parts)


def page():
    parts = [
        "# API",
        "Each function of `entrolab` is also a command, with `-` for `_`. Bad input raises\n"
        "`entrolab.InputError`. [`SiLeM`](learning.md), [`soft_entropy`](graphs.md) and\n"
        "[`Hamming`](bottleneck.md) are on their own pages. `make api` writes this one.",
        *(section(COMMANDS[name]) for name in sorted(COMMANDS)),
    ]
    for name, kind in SHARED_OPTIONS.items():
        docstring = docstring_parser.parse(kind.__doc__)
        table = arguments(docstring, defaults_of(COMMANDS["decode"]))
        parts += [f"## {name}", docstring.short_description, table]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    print(page(), end="")
