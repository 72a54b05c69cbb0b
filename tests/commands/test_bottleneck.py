from itertools import product

import numpy as np
import pandas as pd
import pytest

import entrolab
from entrolab import Hamming, InputError
from entrolab.data.joints import read_joint
from entrolab.problems.bottleneck.encoders import Source

COUNTS = np.array([[9, 1, 0], [2, 5, 1], [0, 0, 0], [1, 1, 7], [3, 0, 3]])
FRAME = pd.DataFrame(COUNTS, list("abcde"), list("uvw"))
ROUGH = {"tolerance": 1e-3, "units": "nats"}


def random_table(*shape, seed=0):
    return np.random.default_rng(seed).dirichlet(np.ones(np.prod(shape))).reshape(shape)


@pytest.mark.parametrize(
    ("n", "alpha", "rate"),
    [(2, 0.1, 0.3), (3, 0.1, 0.04), (10, 0.05, 1.0), (50, 0.01, 1.0), (60, 0.01, 3.0), (4, 0, 0.5)],
)
def test_the_solver_meets_the_closed_form(n, alpha, rate):
    exact = Hamming(n, alpha, "nats")
    found = entrolab.bottleneck(exact.joint(), rate=rate, units="nats")
    assert found.value == pytest.approx(exact.ib(rate), abs=1e-9)
    assert found.encoder.shape[1] <= n + 1
    grid = np.linspace(0, exact.entropy, 300)
    curve = np.interp(grid, found.rates, found.relevances)
    assert curve == pytest.approx([exact.ib(r) for r in grid], abs=5e-5)
    assert (found.uppers >= [exact.ib(r) for r in found.rates]).all()
    if alpha:
        assert found.segments.ravel() == pytest.approx([0, exact.critical_rate] * (n > 2), abs=1e-4)


def test_the_cardinality_bound_is_tight():
    exact = Hamming(3, 0.45, "nats").ib(0.3)
    three, four = (
        entrolab.bottleneck(hamming=(3, 0.45), rate=0.3, symbols=m, **ROUGH) for m in (3, 4)
    )
    assert three.encoders.shape[2] == 3 and 4e-4 < exact - three.value < 5.2e-4
    assert abs(exact - four.value) < 1e-9


@pytest.mark.parametrize("shape", [(12, 2), (3, 9), (6, 4), (8, 7)])
def test_no_encoder_beats_the_curve_or_its_bound(shape, tmp_path):
    joint = random_table(*shape) * (random_table(*shape, seed=1) > 0.2 / np.prod(shape))
    found = entrolab.bottleneck(joint, out=tmp_path / "run", wandb="disabled", **ROUGH)
    assert entrolab.verify(found.out)
    assert found.relevances[[0, -1]] == pytest.approx([0, found.information], abs=1e-12)
    assert found.certified_gap <= 1e-5 if min(shape) <= 4 else found.certified_gap is None
    source, rng = Source(joint / joint.sum()), np.random.default_rng(0)
    for encoder in found.encoders[1:-1]:
        noisy = encoder * rng.lognormal(0, 0.2, encoder.shape)
        rate, relevance = source.plane(noisy / noisy.sum(axis=1, keepdims=True))
        assert relevance <= np.interp(rate, found.rates, found.relevances) + 1e-3


def test_the_deterministic_curve_against_every_clustering():
    source = Source(random_table(6, 3))
    every = np.array(
        [source.plane(np.eye(4)[[0, *labels]]) for labels in product(range(4), repeat=5)]
    )
    found = entrolab.bottleneck(source.joint, deterministic=True, symbols=4, rate=0.9, **ROUGH)
    assert found.value == pytest.approx(every[every[:, 0] <= 0.9, 1].max())
    assert found.relevances[-1] == pytest.approx(every[:, 1].max())
    assert np.isin(found.encoders, (0, 1)).all()


def test_time_sharing_needs_one_more_symbol_than_inputs():
    source, rng = Source(random_table(7, 5)), np.random.default_rng(0)
    first, second = rng.dirichlet(np.ones(9), (2, 7))
    shared = source.time_shared(first, second, 0.3)
    rate, relevance = 0.7 * np.array(source.plane(first)) + 0.3 * np.array(source.plane(second))
    assert shared.shape == (7, 8)
    assert source.plane(shared)[0] == pytest.approx(rate) and source.plane(shared)[1] >= relevance


def test_every_form_of_a_table(tmp_path):
    pairs = [(x, y) for x in FRAME.index for y in FRAME for _ in range(FRAME.loc[x, y])]
    margins = FRAME.assign(Total=FRAME.sum(axis=1))
    margins.loc["Total"] = margins.sum()
    texts = [
        FRAME.to_csv(),
        "Counts\n\n" + (FRAME / 33).to_csv(sep=";", decimal=",", header=False, index=False),
        margins.to_csv(sep="\t"),
        pd.DataFrame(pairs, columns=["word", "topic"]).to_csv(index=False),
        FRAME.stack().reset_index().to_csv(index=False),
    ]
    for i, text in enumerate(texts):
        (tmp_path / f"{i}.csv").write_text(text)
    expected = COUNTS[COUNTS.any(axis=1)] / 33
    for source in (COUNTS.tolist(), FRAME, pairs, *tmp_path.iterdir()):
        assert read_joint(source).support() == pytest.approx(expected)
    for prior in ("10,8,0,9,6", FRAME.sum(axis=1)[::-1], [10, 8, 0, 9, 6]):
        channel = FRAME.div(FRAME.sum(axis=1).clip(1), axis=0)
        assert read_joint(channel, prior).support() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"table": [[1, -1], [1, 1]]}, "row 1: -1 is negative"),
        ({"table": [[0, 0], [0, 0]]}, "only zeros"),
        ({"table": np.ones((10_000, 3))}, "--symbols 100"),
        ({"table": np.arange(200).reshape(100, 2) % 3}, "--layout matrix or --layout samples"),
        ({"table": COUNTS, "encoder": np.ones((5, 2))}, "sums to 2"),
        ({"hamming": (3, 0.6)}, "ALPHA must be"),
        ({}, "either TABLE or"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(InputError, match=message):
        entrolab.bottleneck(**options)


def test_a_run_folder_with_ones_own_encoder(cli, tmp_path, tampered):
    FRAME.to_csv(tmp_path / "t.csv")
    (tmp_path / "own.csv").write_text("word,cluster\ne,B\nd,B\nc,B\nb,A\na,A\n")
    options = "--encoder", "own.csv", "--rate", 0.5, "--tolerance", 1e-3
    assert cli("bottleneck", "t.csv", *options, "--out", "run")[0] == 0
    run = tmp_path / "run"
    found = entrolab.bottleneck(config=run / "config.yaml")
    own = Source(COUNTS / 33).plane(np.eye(2)[[0, 0, 1, 1, 1]])
    assert found.own[:2] == pytest.approx(np.array(own) / np.log(2)) and found.own[2] > found.own[1]
    curve = pd.read_csv(run / "curve.csv")
    assert curve["relevance"].tolist() == pytest.approx(found.relevances, abs=1e-15)
    assert np.isclose(curve["rate"], 0.5, atol=1e-11).any() and found.encoders.shape[1] == 5
    assert cli("verify", run)[0] == cli("report", run)[0] == 0

    assert not entrolab.verify(tampered(run, high=found.value - 1e-6))
    assert not entrolab.verify(tampered(run, value=found.value + 1e-8))
    for name, change in (("encoders", lambda a: a[::-1]), ("log_peaks", lambda a: a - 1e-3)):
        witness = dict(np.load((copy := tampered(run)) / "witness.npz"))
        np.savez(copy / "witness.npz", **witness | {name: change(witness[name])})
        assert not entrolab.verify(copy)


def test_independent_variables():
    found = entrolab.bottleneck(np.outer([1, 2], [3, 4, 5]), rate=1)
    assert found.value == pytest.approx(0, abs=1e-12) and len(found.rates) == 1


def test_tables_of_whole_numbers(tmp_path):
    pairs = pd.DataFrame({"x": [0, 0, 0, 1, 5, 5, 5, 5, 5], "y": [0, 0, 1, 1, 0, 1, 1, 1, 1]})
    expected = pd.crosstab(pairs.x, pairs.y).to_numpy() / 9
    texts = [
        pairs.to_csv(),
        pairs.set_axis(["a", "b"], axis=1).value_counts().reset_index().to_csv(index=False),
        pd.crosstab(pairs.x, pairs.y).to_csv(),
        pd.crosstab(pairs.x, pairs.y, margins=True).to_csv(),
        "country,l\n"
        + pairs.replace({0: "NA", 1: "UK", 5: "US"}).to_csv(index=False, header=False),
    ]
    for i, text in enumerate(texts):
        (tmp_path / f"{i}.csv").write_text(text)
    for source in ((pairs.x, pairs.y), *tmp_path.iterdir()):
        assert read_joint(source).joint == pytest.approx(expected), source
    assert read_joint(pairs, pairs.x.value_counts()).joint == pytest.approx(expected)
    (tmp_path / "dose.csv").write_text("dose,cured,sick\n10,3,9\n20,6,6\n50,9,2\n")
    with pytest.raises(InputError, match="--row-names or --no-row-names"):
        read_joint(tmp_path / "dose.csv")
