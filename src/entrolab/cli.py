"""The command line, built from the signatures and docstrings of the commands."""

import argparse
import atexit
import gc
import io
import os
import re
import secrets
import signal
import sys
import threading
from collections.abc import Sequence
from datetime import datetime
from importlib.metadata import version
from typing import Any, Literal, NoReturn, get_args, get_origin

import docstring_parser

import entrolab
from entrolab.checkers.verdict import Verdict
from entrolab.commands.base import COMMANDS, Command, nest_trainer
from entrolab.data.options import REPEATED, SEVERAL, RunOptions, TableOptions
from entrolab.data.text import parse_yaml
from entrolab.errors import InputError, Interrupted, WorkerLost
from entrolab.runtime.cluster import is_lead_process
from entrolab.runtime.stops import Stop
from entrolab.runtime.workers import IMPORT_ALLOCATIONS

_CLOSED_PIPE = 141  # 128 + SIGPIPE


def console() -> int:
    """``main`` for a process of its own."""
    gc.set_threshold(IMPORT_ALLOCATIONS)
    Stop.owns_process = True
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every console has ≥ or ×
    status: int | None = None

    @atexit.register  # first, and so it runs after the libraries' own
    def leave() -> None:
        """Taking torch's objects apart one by one would last most of a second."""
        if status is not None:
            os._exit(status)

    status = _printing_main()
    if sum(not thread.daemon for thread in threading.enumerate()) > 1:
        leave()  # Python would wait for the threads of an abandoned round
    return status


def _printing_main() -> int:
    try:
        try:
            return main()
        finally:
            print(end="", flush=True)
    except OSError as error:  # from printing; Python would try again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return _CLOSED_PIPE
        print(f"entrolab: {error}", file=sys.stderr)
        return 1


def main(args: Sequence[str] | None = None) -> int:
    try:
        answer = _run(sys.argv[1:] if args is None else args)
    except InputError as error:
        print(f"entrolab: {error}", file=sys.stderr)
        return 2
    except WorkerLost as error:
        print(f"entrolab: {error}", file=sys.stderr)
        return 1
    except Interrupted as interruption:
        if not is_lead_process():
            return 0  # or the launcher might kill rank 0 while it saves
        print(interruption.result or "no new answer has been saved")
        print(interruption.advice())
        return 128 + interruption.signal
    except BrokenPipeError:
        raise
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"entrolab: {place}{error.strerror or error}", file=sys.stderr)
        return 1
    except MemoryError:
        print("entrolab: there is not enough memory for this input", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    if not is_lead_process():
        return 0
    print(answer)
    return 1 if isinstance(answer, Verdict) and not answer.ok else 0


def _run(args: Sequence[str]) -> Any:
    parser = _Parser(prog="entrolab", description=entrolab.__doc__, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=version("entrolab"))
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for entry in COMMANDS.values():
        summary = docstring_parser.parse(entry.function.__doc__ or "").short_description
        subparser = subparsers.add_parser(
            entry.name,
            help=summary,
            description=summary,
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
        )
        if entry.name in args:
            _add_options(subparser, entry, args)
    if not args:
        args = ["--help"]
    # argparse would take an expression such as -H(X) for an option, unless it held a space.
    args = [f" {arg}" if re.match(r"-[^-]*\(", arg) else arg for arg in args]
    given = nest_trainer(vars(parser.parse_args(args)))
    entry = COMMANDS[given.pop("command")]
    defaults: dict[str, Any] = {"progress": True} if "progress" in entry.model.model_fields else {}
    if entry.solves:
        defaults["out"] = f"runs/{entry.name}-{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
    return entry.invoke(given, defaults)


def _add_options(parser: argparse.ArgumentParser, entry: Command, args: Sequence[str]) -> None:
    """Values stay text here; the command's own validation converts them."""
    documented = RunOptions, TableOptions, entry.function
    docstrings = (docstring_parser.parse(source.__doc__ or "") for source in documented)
    helps = {
        p.arg_name: (p.description or "").replace("%", "%%") for d in docstrings for p in d.params
    }
    own = {parameter.name: parameter for parameter in entry.own}
    tables, runs = (parser.add_argument_group(f"{kind} options") for kind in ("table", "run"))
    for name, field in entry.model.model_fields.items():
        kinds = [field.annotation, *get_args(field.annotation)]
        many = SEVERAL in field.metadata or any(get_origin(kind) is Sequence for kind in kinds)
        choices = [c for kind in kinds if get_origin(kind) is Literal for c in get_args(kind)]
        group = parser if name in own else tables if name in TableOptions.__annotations__ else runs
        text, flag = helps[name], "--" + name.replace("_", "-")
        if name in own and own[name].kind is not own[name].KEYWORD_ONLY:
            group.add_argument(name, nargs="*" if many else "?", metavar=name.upper(), help=text)
        elif name == "trainer":
            # Listing the Trainer's arguments would mean importing it, so accept those in use.
            used = {arg.partition("=")[0] for arg in args if arg.startswith("--trainer.")}
            group.add_argument("--trainer.NAME", metavar="VALUE", help=text)
            for option in used - {"--trainer.NAME"}:
                group.add_argument(option, type=_yaml_value, help=argparse.SUPPRESS)
        elif bool in kinds:
            group.add_argument(flag, action=argparse.BooleanOptionalAction, help=text)
        else:
            if not field.is_required() and field.default not in (None, ()):
                text += f" Default: {field.default}."
            closed = all(get_origin(kind) is Literal for kind in kinds[1:] if get_origin(kind))
            several: Any = {"action": "append"}
            if REPEATED not in field.metadata:
                several = {"action": "extend", "nargs": "+"}
            allowed = choices if choices and closed else None
            group.add_argument(flag, choices=allowed, help=text, **(several if many else {}))


def _yaml_value(text: str) -> Any:
    try:
        return parse_yaml(text, "the option")
    except InputError:
        return text


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")
