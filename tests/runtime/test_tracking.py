"""Offline W&B runs, read back."""

import json

import networkx as nx
import pytest

import entrolab
from entrolab.runtime.tracking import WandbRunLogger


def test_a_resumed_run_with_its_summary_and_figures(tmp_path, wandb_records):
    entrolab.ingleton(rounds=2, out=tmp_path, wandb="offline", group="study", tags=["k4", "cold"])
    entrolab.resume(tmp_path, rounds=3)
    records = wandb_records(tmp_path)
    history = [record["item"] for record in records("history")]
    rounds = [row for row in history if "best" in row]
    assert [row["step"] for row in rounds] == [1, 2, 3]
    assert rounds[-1]["best"] == pytest.approx(-0.0925000777)
    assert any(record.get("update", {}).get("population") for record in records("config"))
    assert all(name in json.dumps(run) for run in records("run") for name in ("study", "cold"))
    summary = {k: v for record in records("summary") for k, v in record.get("update", {}).items()}
    assert summary["published"] == -0.0925000777 and abs(summary["above_published"]) < 1e-9
    assert "figures/" in json.dumps(history[-1]) and "tables/ingleton" in json.dumps(history[-1])


@pytest.mark.parametrize("upload", [[], ["inputs", "witness", "checkpoint"]])
def test_files_are_uploaded_only_when_asked_for(upload, tmp_path, wandb_records):
    graph = nx.relabel_nodes(nx.ring_of_cliques(3, 3), "patient{}".format)
    entrolab.decode(graph, rounds=1, out=tmp_path, wandb="offline", upload=upload)
    records = wandb_records(tmp_path)
    sent = json.dumps([records(kind) for kind in ("artifact", "history", "files")])
    for name in ("graph.npz", "tree.csv", "last.ckpt", "figures/matrix"):
        assert (name in sent) == bool(upload), name
    assert "patient" not in sent


def test_a_failure_in_the_middle_does_not_stop_the_search(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(WandbRunLogger, "write_row", lambda self, row: self._send("log", row=0))
    assert entrolab.ingleton(rounds=3, out=tmp_path, wandb="offline").rounds == 3
    assert capsys.readouterr().err.count("W&B failed") == 1


def test_a_sweep_agents_call(cli, tmp_path, monkeypatch):
    """An agent passes the options as a JSON file, and names the run."""
    (tmp_path / "args.json").write_text(
        json.dumps({"alphabet": [2, 2, 2, 2], "learning_rate": 1e-05})
    )
    monkeypatch.setenv("WANDB_SWEEP_ID", "grid1")
    monkeypatch.setenv("WANDB_RUN_ID", "chosen")
    assert (
        cli(
            "ingleton", "--config", "args.json", "--rounds", 1, "--wandb", "offline", "--out", "run"
        )[0]
        == 0
    )
    assert [path.name for path in tmp_path.glob("run/wandb/offline*/*.wandb")] == [
        "run-chosen.wandb"
    ]
