import json

import numpy as np
import pytest

import entrolab
from entrolab.checkers import channels, inner_bound


@pytest.fixture(scope="module")
def target_run(tmp_path_factory):
    return entrolab.target("uniform-2-4", out=tmp_path_factory.mktemp("u24"), wandb="disabled")


def test_ingleton_claims(ingleton_run, tampered, cli):
    assert entrolab.verify(tampered(ingleton_run.out))
    for change in (
        {"value": ingleton_run.value - 1e-11},
        {"value": float("nan")},
        {"transform": "none"},
        {"transform": "paper"},
        {"objective": "index"},
        {"units": "nats"},
    ):
        assert not entrolab.verify(tampered(ingleton_run.out, **change)), change
    status, printed, _ = cli("verify", tampered(ingleton_run.out, value=-0.1))
    assert status == 1 and "FAILED" in printed
    assert cli("verify", tampered(ingleton_run.out, format=2))[0] == 2
    assert cli("verify", tampered(ingleton_run.out, value=None))[0] == 2


@pytest.mark.parametrize(
    "damage",
    [
        lambda p: p * 2,
        lambda p: p.swapaxes(0, 2),
        lambda p: p - 1e-18,
        lambda p: p[0],
        lambda p: p * np.nan,
    ],
)
def test_a_changed_witness(ingleton_run, tampered, damage):
    copy = tampered(ingleton_run.out)
    np.savez(copy / "witness.npz", pmf=damage(ingleton_run.pmf))
    assert not entrolab.verify(copy)


def test_the_gaussian_closed_form_bounds_only_a_limit_on_power():
    """Under a mean of 1, rare and large inputs carry more than ½ ln(1 + 1)."""
    channel = {"kind": "gaussian", "peaks": [None], "limits": [1.0], "signed": False}
    fields = {"points": np.zeros(1), "probabilities": np.ones(1), "multipliers": np.zeros(1)}
    fields |= {"tail_mass": 0, "tail_start": 0, "closed_form": True}
    stored = {f"r1/{name}": value for name, value in fields.items()}
    bounds = [channels.converse(channel | {"exponent": e}, {}, stored, "r1", (0,)) for e in (2, 1)]
    assert bounds == [np.log(2) / 2, np.inf]


def test_target_claims(target_run, tampered):
    nearly = [*target_run.target_exact[:-1], "2.00000000000000000001"]
    for change in (
        {"target_exact": nearly},
        {"scale": 1.0},
        {"value": 1e-9},
        {"broken_inequalities": {"H(a|bcd)": -1}},
    ):
        assert not entrolab.verify(tampered(target_run.out, **change)), change
    assert entrolab.verify(tampered(target_run.out, target_exact=nearly, entropic=False))


def test_an_inflated_volume(bound_run, tampered):
    record = json.loads((bound_run.out / "result.json").read_text())
    raised = {key: record[key] + 0.3 for key in ("value", "low", "high")}
    volumes = record["volumes"] | {"all": record["volumes"]["all"] | raised | {"samples": 1}}
    assert not entrolab.verify(tampered(bound_run.out, **raised))
    assert not entrolab.verify(tampered(bound_run.out, **raised, volumes=volumes))


def test_a_witness_with_fewer_points(bound_run, tampered):
    copy = tampered(bound_run.out, points=200)
    np.savez(copy / "witness.npz", pmfs=bound_run.pmfs[:200], inequalities=bound_run.inequalities)
    assert "the witness gives" in entrolab.verify(copy).findings["cause"]


def test_points_are_rounded_against_the_claim(bound_run):
    from entrolab.information.volume import space

    points = space("none").points(bound_run.entropy_vectors)
    excess = (inner_bound._rounded_points(bound_run.pmfs) - points) / points.sum(1, keepdims=True)
    assert 0 < excess.min() <= excess.max() < 1e-5


def test_a_faulty_solver_cannot_raise_the_volume(bound_run, monkeypatch):
    honest = inner_bound.solve_packing

    def greedy(*args):
        solved = honest(*args)
        return solved._replace(heights=solved.heights * 2, amounts=solved.amounts * 2)

    monkeypatch.setattr(inner_bound, "solve_packing", greedy)
    assert entrolab.verify(bound_run.out).low == pytest.approx(bound_run.value, abs=0.15)
