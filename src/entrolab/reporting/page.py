"""Puts the sections of a report together as files."""

from base64 import b64encode
from collections import defaultdict
from importlib import import_module
from importlib.resources import files
from typing import Any

import jinja2
import matplotlib

from entrolab.reporting.parts import Picture, Run, Table

_SHARED = {"ingleton": "entropic", "target": "entropic"}  # other commands have their own module
_SHARED |= dict.fromkeys(("decode", "learn", "observe"), "trees")
_SHARED |= dict.fromkeys(("optimize", "check", "code"), "questions")
_STYLE: Any = {"axes.spines.top": False, "axes.spines.right": False}


def report_files(runs: list[Run], verdicts: list[str]) -> dict[str, Any]:
    groups = defaultdict(list)
    for run in runs:
        groups[run.result["command"]].append(run)
    sections: dict[str, list[Picture | Table]] = {"Runs": [_comparison(runs, groups, verdicts)]}
    sections |= {command: own_sections(group) for command, group in groups.items()}
    contents: dict[str, Any] = {}
    images = {}
    for part in (part for parts in sections.values() for part in parts):
        if isinstance(part, Table):
            contents |= {f"{part.name}.csv": part.as_csv(), f"{part.name}.tex": part.as_latex()}
        else:
            contents |= {f"{part.name}.{kind}": part.encoded(kind) for kind in ("png", "pdf")}
            images[part.name] = b64encode(contents[f"{part.name}.png"]).decode()
    source = files(__package__).joinpath("page.html").read_text()
    page = jinja2.Template(source, autoescape=True).render(sections=sections, images=images)
    return {"report.html": page, **contents}


def own_sections(runs: list[Run]) -> list[Picture | Table]:
    """The figures and tables of runs of one command."""
    command = runs[0].result["command"]
    module = import_module(f"entrolab.reporting.{_SHARED.get(command, command.replace('-', '_'))}")
    with matplotlib.rc_context(_STYLE):
        return list(module.sections(runs))


def _comparison(runs: list[Run], groups: dict[str, list[Run]], verdicts: list[str]) -> Table:
    rows = []
    for run, verdict in zip(runs, verdicts, strict=True):
        result, peers = run.result, groups[run.result["command"]]
        differing = (
            f"{key}={value!s:.40}"
            for key, value in run.config.items()
            if any(peer.config.get(key) != value for peer in peers)
        )
        value = result["verdict"] if result["value"] is None else f"{result['value']:.12g}"
        figures = value, f"{result['solve_seconds']:.1f}", result["status"]
        rows.append([run.name, result["command"], *figures, verdict, ", ".join(differing)])
    header = ["run", "command", "value", "seconds", "status", "verified", "options that differ"]
    return Table("runs", "Comparison", header, rows)
