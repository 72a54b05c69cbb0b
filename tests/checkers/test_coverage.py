"""Every field and file of a run is checked, or is printed as not checked."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import entrolab
from entrolab import InputError
from entrolab.models import estimators

ROOT = Path(__file__).parents[2]
SIMULATOR = f"{ROOT}/examples/channels.py:one_bit"
ALWAYS = {"status", "rounds", "solve_seconds", "read", "config.yaml", "metrics.csv"}
PICTURES = {"notes", "tree.png", "matrix.png"}
MACHINE = PICTURES | {"similarity", "neighbours", "knowledge.csv", "abstractions.csv", "flows.csv"}
UNCHECKED = {
    "bottleneck": {"chord_gap", "converged", "segments", "notes"},
    "bound": {"whole"},
    "capacity": {"estimator", "samples"},
    "check": set(),
    "code": set(),
    "decode": PICTURES,
    "ingleton": {"unpolished_value"},
    "inner-bound": {"method", "refuted_inequalities", "units"},
    "learn": MACHINE | {"scores", "space.png"},
    "observe": MACHINE,
    "optimize": {"unpolished_value"},
    "target": {"unpolished_value"},
}
# These state the problem or its kind, so a change may leave the witness a true answer.
STATED = {"units", "maximize", "entropic", "optimal", "contiguous", "deterministic", "variables"}
STATED |= {"given", "channel", "high", "highs", "caps"}
NAMES = [
    p.name
    for p in sorted((ROOT / "tests/released").iterdir())
    if p.name not in ("mi", "check-open")
]


def passes(folder):
    try:
        return bool(entrolab.verify(folder, SIMULATOR if "simulator" in folder.name else None))
    except InputError:
        return False


def changed(value):
    if isinstance(value, dict):
        return {name: changed(part) for name, part in value.items()} or {"H(a|b)": -1}
    if isinstance(value, list):
        return [*value[:-1], changed(value[-1])] if value else [1]
    return f"2{value}" if isinstance(value, str) else 7 + 3 * (value or 0)


@pytest.mark.parametrize("name", NAMES)
def test_a_new_run_is_covered(name, tmp_path):
    """The released folders supply one small problem of every kind."""
    config = ROOT / "tests/released" / name / "config.yaml"
    command = json.loads((config.parent / "result.json").read_text())["command"]
    simulator = [SIMULATOR] * ("simulator" in name)
    solve = getattr(entrolab, command.replace("-", "_"))
    run = solve(*simulator, config=config, out=tmp_path / name, wandb="disabled").out
    verdict = entrolab.verify(run, *simulator)
    assert verdict and set(verdict.unchecked) <= ALWAYS | UNCHECKED[command]
    assert f"not checked{' ' * 2}" in str(verdict) and "solve_seconds" in str(verdict)

    claims = json.loads((run / "result.json").read_text())
    for part in verdict.checked:
        copy = shutil.copytree(run, tmp_path / part / name)
        if part in claims:
            (copy / "result.json").write_text(json.dumps(claims | {part: changed(claims[part])}))
        elif part.endswith(".npz"):
            (copy / part).write_bytes(b"garbage")
        else:
            *kept, last = (copy / part).read_text().splitlines()
            (copy / part).write_text("\n".join([*kept, last[:-1] + "x", ""]))
        assert part in STATED or not passes(copy), part


def test_what_nothing_checks_is_named(ingleton_run, tampered):
    copy = tampered(ingleton_run.out, record=True)
    (copy / "proof.txt").write_text("trust me")
    assert {"record", "proof.txt"} < set(entrolab.verify(copy).unchecked)
    assert "value" in entrolab.verify(ROOT / "tests/released/mi").unchecked


def test_a_proof_must_say_what_it_is(tampered):
    run = ROOT / "tests/released/check-proved"
    (steps,) = json.loads((run / "result.json").read_text())["proofs"]
    for change in ({"claims": ["H(X)"]}, {"proofs": [[steps[0] | {"text": "H(Y)"}, *steps[1:]]]}):
        copy = tampered(run, **change)
        (copy / "proof.txt").unlink()
        assert "stands for" in entrolab.verify(copy).findings["cause"]


def test_a_lower_limit_may_not_pass_the_upper_bound(tampered):
    run = ROOT / "tests/released/capacity-sampled"
    high = json.loads((run / "result.json").read_text())["high"]
    verdict = entrolab.verify(tampered(run, low=high + 1e-3, lows=[high + 1e-3]))
    assert "above the upper bound" in verdict.findings["cause"]


@pytest.mark.parametrize(
    ("estimator", "family"),
    [
        ("barber-agakov", "points"),
        ("barber-agakov", "density"),
        ("nwj", "points"),
        ("infonce", "points"),
    ],
)
def test_a_faulty_estimator_cannot_verify_its_own_rate(estimator, family, tmp_path, monkeypatch):
    def channel(x, y, rng):
        return x + y + rng.standard_normal(len(x))

    options = {"power": [3, 2], "estimator": estimator, "family": family, "resolution": 0}
    options |= {"rounds": 4, "wandb": "disabled"}
    honest = entrolab.capacity(channel, out=tmp_path / "honest", **options)
    found = entrolab.verify(honest.out, channel)
    assert found and float(found.findings["r1+r2"].split()[0]) == pytest.approx(
        honest.value, abs=0.08
    )

    bound = estimators.ESTIMATORS[estimator].bound
    scores, log_density = bound.scores, estimators.Mixtures.forward

    def unnormalised(*arguments):
        mixture = log_density(*arguments)
        mixture.log_weights = mixture.log_weights + 1
        return mixture

    monkeypatch.setattr(bound, "scores", staticmethod(lambda *parts: scores(*parts) + 1))
    monkeypatch.setattr(estimators.Mixtures, "forward", unnormalised)
    inflated = entrolab.capacity(channel, out=tmp_path / "inflated", **options)
    assert inflated.low > np.log2(6) / 2
    assert not entrolab.verify(inflated.out, channel)
