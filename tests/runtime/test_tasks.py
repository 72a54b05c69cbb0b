"""Tasks as a user of Lightning meets them."""

import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from lightning import LightningDataModule, LightningModule, Trainer, seed_everything
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.callbacks import EarlyStopping, LearningRateMonitor
from lightning.pytorch.loggers import CSVLogger, WandbLogger
from torch.utils.data import DataLoader

import entrolab
from entrolab.data.modules import ChannelData, TableData
from entrolab.registry import PROBLEMS
from entrolab.tasks.capacity import CapacityTask
from entrolab.tasks.check import CheckTask
from entrolab.tasks.decode import DecodeTask
from entrolab.tasks.mi import MiTask

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROOT = Path(__file__).parents[2]
INGLETON = "I(A;B|C) + I(A;B|D) + I(C;D) - I(A;B)"


def pair(correlation, rows=1500):
    a, noise = np.random.default_rng(0).standard_normal((2, rows))
    return pd.DataFrame({"a": a, "b": correlation * a + (1 - correlation**2) ** 0.5 * noise})


def trainer(**arguments):
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    return Trainer(accelerator="cpu", enable_model_summary=False, **quiet | arguments)


@pytest.fixture(scope="module")
def calls():
    """(command, positional arguments, options) for every solving command."""
    points = np.random.default_rng(0).normal(size=(60, 2)) + 5 * (np.arange(60) % 2)[:, None]
    return [
        ("ingleton", [], {"alphabet": 2, "population": 32}),
        ("target", ["vamos-ray"], {"alphabet": 2, "model": "mlp", "population": 1}),
        ("optimize", ["H(X|Y) - H(X)/2"], {"given": "H(X) <= 0.4", "alphabet": 2, "units": "nats"}),
        ("check", [f"{INGLETON} >= -0.1 H(ABCD)"], {"alphabet": 2, "population": 32}),
        ("bound", ["H(X,Y)"], {"given": "H(X) >= log 3"}),
        ("code", [ROOT / "examples/butterfly.yaml"], {}),
        ("inner-bound", [], {"alphabet": 2, "samples": 1, "points": 20}),
        ("capacity", ["gaussian"], {"peak": [1, 1], "resolution": 1}),
        ("capacity", ["gaussian"], {"snr_db": 3, "units": "nats"}),
        ("mi", [pair(0.8, 300)], {"x": "a", "y": "b", "seed": 3}),
        ("bottleneck", [[[5, 1], [2, 4], [1, 7]]], {"rate": 0.3}),
        ("decode", [nx.relabel_nodes(nx.karate_club_graph(), lambda i: (i,))], {"height": 3}),
        ("learn", [points[:40]], {}),
        ("observe", [entrolab.learn(points[:40]), points[40:]], {}),
    ]


def call(name, args, options):
    return getattr(entrolab, name.replace("-", "_"))(*args, **options, rounds=2)


def record(result):
    return result.record() | {"solve_seconds": 0, "read": [], "status": ""}


def test_every_task_takes_its_commands_inputs_and_loads_from_a_checkpoint(calls, tmp_path):
    assert {name for name, _, _ in calls} == set(PROBLEMS)
    for name, args, options in calls:
        kind = PROBLEMS[name].task()
        task = kind(*args, **options)
        assert isinstance(task, kind) and task.hparams.seed == options.get("seed", 0)
        assert len(json.dumps(dict(task.hparams))) < 400  # plain, and without the data
        task.open_ended = True
        fitter = trainer(**{"max_epochs" if task.automatic_optimization else "max_steps": 2})
        fitter.fit(task)
        fitter.save_checkpoint(tmp_path / "own.ckpt")
        loaded = kind.load_from_checkpoint(tmp_path / "own.ckpt")
        expected = record(call(name, args, options))
        assert record(task.result()) == record(loaded.result()) == expected, name
        assert loaded.hparams == task.hparams


@pytest.mark.parametrize("name", ["mi", "capacity-sampled", "capacity-table", "decode", "observe"])
def test_a_released_checkpoint_loads(name):
    folder = ROOT / "tests/released" / name
    old = json.loads((folder / "result.json").read_text())
    task = PROBLEMS[old["command"]].task().load_from_checkpoint(folder / "checkpoints/last.ckpt")
    assert task.result().value == pytest.approx(old["value"], rel=1e-4)


def test_a_released_limit_on_steps_still_counts_rounds(tmp_path):
    run = shutil.copytree(ROOT / "tests/released/mi", tmp_path / "run")
    saved = torch.load(run / "checkpoints/last.ckpt", weights_only=True)
    saved["plan"] |= {"rounds": None, "trainer": {"max_steps": 3, "max_epochs": 1}}
    torch.save(saved, run / "checkpoints/last.ckpt")
    resumed = entrolab.resume(run, wandb="disabled")
    straight = entrolab.mi(config=run / "config.yaml", trainer={}, out=tmp_path / "again")
    assert resumed.rounds == 3 and resumed.value == pytest.approx(straight.value, abs=1e-4)
    rows = list(csv.DictReader((run / "metrics.csv").read_text().splitlines()))
    assert [row["val_loss"] == "nan" for row in rows] == [True, False, False]


def test_a_task_refuses_what_it_would_ignore(tmp_path):
    graph = nx.ring_of_cliques(3, 3)
    with pytest.raises(entrolab.InputError, match="leaves that to its Trainer"):
        DecodeTask(graph, time=5)
    with pytest.raises(entrolab.InputError, match="height"):
        DecodeTask(graph, height=1)
    with pytest.raises(MisconfigurationException, match="no use for a DataModule"):
        trainer().fit(DecodeTask(graph), datamodule=ChannelData())
    with pytest.raises(entrolab.InputError, match="TableData"):
        trainer().fit(MiTask(pair(0.5), x="a", y="b"), datamodule=LightningDataModule())
    with pytest.raises(entrolab.InputError, match="TableData"):
        trainer().fit(MiTask(pair(0.5), x="a", y="b"), DataLoader(range(9), 3))
    with pytest.raises(MisconfigurationException, match="no use for a DataLoader"):
        trainer().fit(DecodeTask(graph), DataLoader(range(9), 3))
    with pytest.raises(entrolab.InputError, match="needs a table"):
        trainer().fit(MiTask())
    fitter = trainer(max_steps=1)
    fitter.fit(DecodeTask(graph))
    fitter.save_checkpoint(tmp_path / "own.ckpt")
    with pytest.raises(entrolab.InputError, match="its graph differs"):
        trainer().fit(DecodeTask(nx.path_graph(9)), ckpt_path=tmp_path / "own.ckpt")


def test_a_checkpoint_keeps_its_problem_and_goes_on(tmp_path):
    graph, path = nx.ring_of_cliques(3, 3), tmp_path / "own.ckpt"
    (fitter := trainer(max_epochs=1, max_steps=3)).fit(task := DecodeTask(graph))
    fitter.save_checkpoint(path)
    assert task.result().status == "interrupted"
    with pytest.raises(entrolab.InputError, match="height: a checkpoint"):
        DecodeTask.load_from_checkpoint(path, height=3)
    with pytest.raises(entrolab.InputError, match="not one of check"):
        CheckTask.load_from_checkpoint(path)
    trainer(max_epochs=1, max_steps=6).fit(task := DecodeTask(graph), ckpt_path=path)
    assert task.rounds == 6


@pytest.mark.parametrize("least", [{}, {"min_epochs": 2}, {"min_steps": 30}])
def test_a_search_ends_under_a_minimum(least, tmp_path):
    watching = {"callbacks": [LearningRateMonitor()], "logger": CSVLogger(tmp_path)}
    trainer(max_steps=99, **least, **watching).fit(task := DecodeTask(nx.ring_of_cliques(3, 3)))
    assert (task.rounds, task.result().status) == (least.get("min_steps", 26), "finished")


def test_other_samples_do_not_wipe_a_trained_task():
    (fitter := trainer(max_epochs=1)).fit(task := MiTask(pair(0.9), x="a", y="b"))
    before = task.result().value
    with pytest.raises(entrolab.InputError, match="other samples"):
        fitter.validate(task, datamodule=TableData(pair(0.5), x="a", y="b"))
    assert task.result().value == before


def test_resume_knows_a_python_simulator_again(tmp_path):
    def channel(gain):
        return lambda x, rng: gain * x + rng.standard_normal(len(x))

    entrolab.capacity(channel(2), power=1, rounds=1, out=tmp_path, wandb="disabled")
    with pytest.raises(entrolab.InputError, match="not the simulator"):
        entrolab.resume(tmp_path, channel(2.1), rounds=2)
    assert entrolab.resume(tmp_path, channel(2), rounds=2).rounds == 2


def test_activations_are_taken_as_they_are():
    a, b = torch.tensor(pair(0.9).to_numpy().T).bfloat16().requires_grad_()
    assert entrolab.mi({"a": a, "b": b}, x="a", y="b").value == pytest.approx(1.2, abs=0.15)
    channel = torch.tensor([[0.75, 0.25], [0.25, 0.75]]).bfloat16().requires_grad_()
    assert entrolab.capacity(channel).value == pytest.approx(0.188722, abs=1e-6)


def test_a_claim_that_is_proved_needs_no_round():
    trainer().fit(task := CheckTask("I(X;Y) <= H(X)"))
    assert (task.result().verdict, task.rounds) == ("proved", 0)


def test_a_datamodule_gives_the_samples_and_the_batches():
    data = TableData(pair(0.9), x="a", y="b", batch_size=64, batches=5)
    for task in (MiTask(), MiTask(pair(0.0), x="a", y="b")):
        (fitter := trainer(max_epochs=2)).fit(task, datamodule=data)
        assert fitter.global_step == 10
        assert task.result().value == pytest.approx(-np.log2(1 - 0.9**2) / 2, abs=0.08)

    sizes = []

    def channel(x, rng):
        sizes.append(len(x))
        return x + rng.standard_normal(len(x))

    task = CapacityTask(channel, power=1, family="density")
    (fitter := trainer(max_epochs=1)).fit(task, datamodule=ChannelData(100, batches=3))
    assert fitter.global_step == 3 and 300 in sizes


def trained_tasks():
    return [
        lambda: MiTask(pair(0.9), x="a", y="b"),
        lambda: CapacityTask("gaussian", snr_db=10 * np.log10(1 / (1 - 0.9**2) - 1)),
    ]


@pytest.mark.parametrize("make", trained_tasks(), ids=["mi", "capacity"])
def test_callbacks_of_ordinary_modules(make, tmp_path):
    stopping = EarlyStopping("val_loss", min_delta=10, patience=2)
    logger, task = CSVLogger(tmp_path), make()
    trainer(callbacks=[stopping, LearningRateMonitor()], logger=logger).fit(task)
    assert task.rounds == 3
    logged = pd.read_csv(Path(logger.log_dir) / "metrics.csv")
    rates = logged["lr-Adam"].dropna().tolist()
    assert rates == pytest.approx([task.learning_rate * task.decay(n) for n in range(3)])
    assert -logged["val_loss"].dropna().iloc[-1] == pytest.approx(1.198, abs=0.15)
    assert trainer().validate(task, verbose=False)[0]["val_loss"] == pytest.approx(
        logged["val_loss"].dropna().iloc[-1]
    )


@pytest.mark.parametrize("make", trained_tasks(), ids=["mi", "capacity"])
def test_flags_of_ordinary_modules(make):
    def weights(**flags):
        trainer(max_epochs=1, **flags).fit(task := make())
        assert task.result(final=False).value == pytest.approx(1.198, abs=0.08), flags
        return torch.cat([parameter.flatten() for parameter in task.model.parameters()])

    usual = weights()
    assert torch.equal(weights(limit_val_batches=0), usual)
    assert weights(precision="64-true").dtype == torch.float64
    assert not torch.equal(weights(precision="bf16-mixed", gradient_clip_val=1e3), usual)
    start = torch.cat([parameter.flatten() for parameter in make().model.parameters()])
    assert (weights(gradient_clip_val=1e-12) - start).norm() < (usual - start).norm() / 100
    with pytest.raises(MisconfigurationException, match="32 bits"):
        weights(precision="bf16-true")


def test_a_commands_callbacks_reach_metrics_csv(tmp_path):
    callbacks = [LearningRateMonitor(), EarlyStopping("best", min_delta=1, patience=1, mode="max")]
    options = {"trainer": {"callbacks": callbacks, "log_every_n_steps": 7}, "wandb": "disabled"}
    result = entrolab.mi(pair(0.5), x="a", y="b", out=tmp_path, **options)
    logged = pd.read_csv(tmp_path / "metrics.csv", converters={"best": float})
    assert logged["step"].tolist() == [1, 2] and logged["best"].iloc[-1] == result.value
    assert logged["lr-Adam"].tolist() == pytest.approx([4e-3, 4e-3 / 1.1])


def test_a_wandb_logger_of_ones_own_gets_the_options_and_no_data(tmp_path):
    graph = nx.relabel_nodes(nx.ring_of_cliques(3, 3), "patient{}".format)
    logger = WandbLogger(save_dir=tmp_path, offline=True, reinit="create_new")
    trainer(logger=logger, max_steps=1).fit(DecodeTask(graph, height=3))
    config = dict(logger.experiment.config)
    logger.experiment.finish()
    assert config["height"] == 3 and "graph" not in config and "patient" not in str(config)


class Validating(LightningModule):
    def __init__(self, work):
        super().__init__()
        self.work = work

    def validation_step(self, batch, batch_idx):
        before = torch.get_rng_state(), np.random.get_state()[1].copy()  # noqa: NPY002
        self.found = self.work()
        assert torch.equal(before[0], torch.get_rng_state())
        assert np.array_equal(before[1], np.random.get_state()[1])  # noqa: NPY002
        assert torch.is_inference_mode_enabled()
        self.log("calls", float(len(self.found)))


@pytest.mark.parametrize("precision", ["bf16-mixed", "64-true"])
def test_every_command_inside_a_validation_step(precision, calls, monkeypatch):
    monkeypatch.setenv("PL_GLOBAL_SEED", "0")  # so that it is taken away afterwards
    monkeypatch.setenv("PL_SEED_WORKERS", "0")
    seed_everything(1, verbose=False)
    torch.rand(3)
    module = Validating(lambda: [record(call(*each)) for each in calls])
    logged = trainer(precision=precision).validate(module, DataLoader([0]), verbose=False)
    assert logged == [{"calls": len(calls)}]
    assert module.found == module.work()


@pytest.mark.slow
def test_each_rank_of_a_users_job_makes_its_own_calls(tmp_path):
    (script := tmp_path / "own.py").write_text("""
import os
import networkx as nx
from lightning import LightningModule, Trainer
from lightning.pytorch.utilities import rank_zero_only
from torch.utils.data import DataLoader
import entrolab

class Module(LightningModule):
    def validation_step(self, batch, batch_idx):
        rank = self.global_rank
        for _ in range(1 + rank):
            found = entrolab.decode(nx.ring_of_cliques(3 + rank, 4))
        assert len(found.partition()) == 3 + rank and rank_zero_only.rank == rank
        self.log("rank", float(rank), sync_dist=True)

trainer = Trainer(accelerator="cpu", devices=2, strategy="ddp", logger=False)
assert trainer.validate(Module(), DataLoader([0, 1]), verbose=False) == [{"rank": 0.5}]
os._exit(0)  # gloo's threads may abort an interpreter that is shutting down
""")
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    address = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    subprocess.run([*launcher, *address, script], check=True, cwd=tmp_path, timeout=180)
