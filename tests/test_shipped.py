"""The configs, records and examples that come with the project."""

from pathlib import Path

import pytest
import yaml

import entrolab

ROOT = Path(__file__).parents[1]


def shipped(pattern):
    return pytest.mark.parametrize(
        "path", sorted(ROOT.glob(pattern)), ids=lambda p: str(p.relative_to(ROOT))
    )


@shipped("configs/*.yaml")
def test_each_config_runs_and_verifies(path, cli):
    command = yaml.safe_load(path.read_text())["command"]
    assert cli(command, "--config", path, "--trainer.max_steps", 1, "--out", "run")[0] == 0
    assert cli("verify", "run")[0] == 0


@shipped("records/*/result.json")
def test_each_record_verifies(path):
    assert entrolab.verify(path.parent)
    assert (path.parent / "config.yaml").exists()
