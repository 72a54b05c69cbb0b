import json
import subprocess
import sys

import numpy as np
import pytest
import yaml

from entrolab.commands.base import COMMANDS


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name, cli, capsys):
    with pytest.raises(SystemExit, match="0"):
        cli(name, "--help")
    assert f"usage: entrolab {name}" in capsys.readouterr().out


def test_verify_and_report_import_no_framework(ingleton_run, bound_run, tmp_path):
    script = f"""
import sys, entrolab.cli
assert not {{"numba", "scipy", "matplotlib"}} & set(sys.modules)
entrolab.report([{str(ingleton_run.out)!r}, {str(bound_run.out)!r}], out={str(tmp_path)!r})
assert not {{"torch", "lightning", "wandb"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert (tmp_path / "runs.csv").read_text().count(",yes,") == 2


def test_a_run_folder(cli, tmp_path):
    status, printed, _ = cli("ingleton", "--alphabet", 2, 2, 3, 2, "--trainer.max_steps=3")
    (folder,) = (tmp_path / "runs").iterdir()
    result = json.loads((folder / "result.json").read_text())
    assert status == 0 and f"{result['value']:.12f}" in printed
    expected = {
        "format": 1,
        "command": "ingleton",
        "status": "finished",
        "units": "bits",
        "rounds": 3,
    }
    assert expected.items() <= result.items() and result["solve_seconds"] > 0
    assert np.load(folder / "witness.npz")["pmf"].shape == (2, 2, 3, 2)
    assert np.genfromtxt(folder / "metrics.csv", delimiter=",", names=True)["step"].tolist() == [
        1,
        2,
        3,
    ]
    assert cli("verify", folder)[0] == 0


def test_the_saved_config_repeats_a_timed_run(cli, tmp_path):
    (tmp_path / "v.txt").write_text("1 1 1 1 1.5 1.5 1.5 1.5 1.5 2 2 2 2 2 2")
    assert cli("target", "v.txt", "--time", 0.5, "--seed", 4, "--out", "first")[0] == 0
    (tmp_path / "v.txt").unlink()
    assert cli("target", "--config", "first/config.yaml", "--out", "second")[0] == 0
    first, second = (
        np.load(tmp_path / name / "witness.npz")["pmf"] for name in ("first", "second")
    )
    np.testing.assert_array_equal(first, second)


def test_the_command_line_beats_the_config(cli, tmp_path):
    (tmp_path / "c.yaml").write_text(
        "alphabet: 2\nlearning-rate: 1e-2\nseed: 1\ntime: 99\ntrainer.max_steps: 5"
    )
    assert cli("ingleton", "--config", "c.yaml", "--seed", 2, "--rounds", 1, "--out", "run")[0] == 0
    config = yaml.safe_load((tmp_path / "run/config.yaml").read_text())
    assert (config["seed"], config["learning_rate"], config["rounds"]) == (2, 0.01, 1)


def test_a_sweep_checks_its_whole_grid_first(cli, tmp_path):
    (tmp_path / "s.yaml").write_text("command: ingleton\ngrid: {alphabet: [2, -2]}")
    status, _, message = cli("sweep", "s.yaml", "--out", "runs")
    assert status == 2 and "s.yaml, combination 2" in message and not (tmp_path / "runs").exists()


def test_a_run_is_never_overwritten(cli, ingleton_run):
    before = (ingleton_run.out / "result.json").read_bytes()
    status, _, message = cli("ingleton", "--out", ingleton_run.out)
    assert status == 2 and "entrolab resume" in message
    assert (ingleton_run.out / "result.json").read_bytes() == before


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("ingleton --alphabet 1", "alphabet"),
        ("ingleton --alphabet 2 3", "one size, or 4"),
        ("ingleton --alphabet 2000", "use a smaller alphabet"),
        ("ingleton --population 10000000000", "use --population"),
        ("ingleton --time nan", "time"),
        ("ingleton --objective ratio", "invalid choice"),
        ("ingleton --init nowhere.npz", "nowhere.npz"),
        ("ingleton --config nowhere.yaml", "nowhere.yaml"),
        ("ingleton --trainer.max_stepz 3", "max_stepz"),
        ("ingleton --trainer.min_steps 3", "use --rounds"),
        ("ingleton --trainer.logger wandb", "only from Python"),
        ("target --alphabet 2 fano", "put SPEC first"),
        ("target", "needs SPEC"),
        ("target fanno", "not a vector, a file or a name"),
        ("target 1,2", "2 entries"),
        ("target uniform-2-9", "N ≤ 8"),
        ("inner-bound --points 100000000000", "fewer --points"),
        ("resume .", "cannot be resumed"),
        ("verify .", "not a run folder"),
        ("report", "needs RUNS"),
        ("export .", "needs --out"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(args, message, cli, tmp_path):
    status, printed, error = cli(*args.split())
    assert (status, printed, error.count("\n")) == (2, "", 1) and message in error
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("alphabett: 3", "try 'alphabet'"),
        ("a: [", "line 1"),
        ("- 1", "option: value"),
        ("command: target", "configures target"),
    ],
)
def test_bad_configs(text, message, cli, tmp_path):
    (tmp_path / "c.yaml").write_text(text)
    status, _, error = cli("ingleton", "--config", "c.yaml")
    assert status == 2 and "c.yaml" in error and message in error
