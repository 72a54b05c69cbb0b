import logging
import os
import random
import signal
import subprocess
import sys

import numpy as np
import pytest
import torch
from lightning import Callback, Trainer
from lightning.pytorch.loggers import CSVLogger

import entrolab
import entrolab.runtime.session  # its libraries set variables as they are imported
from entrolab.search.distribution import Settings
from entrolab.tasks.ingleton import IngletonTask


def global_state():
    return (
        dict(os.environ),
        [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        (torch.get_num_threads(), torch.get_default_dtype(), torch.get_rng_state().tolist()),
        (random.getstate(), logging.getLogger("lightning.pytorch").level),
    )


def test_a_python_call_is_silent_and_leaves_no_trace(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    before = global_state()
    assert entrolab.ingleton(rounds=1).value < -0.09
    assert global_state() == before and not list(tmp_path.iterdir())
    assert capfd.readouterr() == ("", "")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_task_runs_in_a_trainer_of_ones_own(tmp_path):
    task, logger = IngletonTask(objective="index"), CSVLogger(tmp_path)
    trainer = Trainer(logger=logger, log_every_n_steps=1, default_root_dir=tmp_path, max_epochs=1)
    trainer.fit(task)
    assert task.result().value == pytest.approx(0.0288351884, abs=1e-9)
    assert trainer.callback_metrics["best"] == task.result().value
    assert trainer.global_step == task.rounds
    loaded = IngletonTask.load_from_checkpoint(trainer.checkpoint_callback.best_model_path)
    np.testing.assert_array_equal(loaded.result().pmf, task.result().pmf)


@pytest.mark.parametrize("model", ["mirror", "cnn"])
def test_resume_in_the_middle_of_a_cohort(model, tmp_path, monkeypatch):
    monkeypatch.setattr("entrolab.search.distribution.SETTINGS", Settings(round_cost=1))
    options = {"spec": "vamos-ray", "model": model, "population": 5, "wandb": "disabled"}
    entrolab.target(rounds=2, out=tmp_path, **options)
    resumed, straight = entrolab.resume(tmp_path, rounds=5), entrolab.target(rounds=5, **options)
    np.testing.assert_array_equal(resumed.pmf, straight.pmf)


def test_a_finished_run_stays_finished_until_given_more_time(tmp_path):
    first = entrolab.ingleton(alphabet=2, out=tmp_path, wandb="disabled")
    assert entrolab.resume(tmp_path).rounds == first.rounds
    longer = entrolab.resume(tmp_path, time=0.3)
    assert longer.rounds > first.rounds and longer.solve_seconds > first.solve_seconds + 0.29


def test_ctrl_c_in_python_raises_with_the_best_so_far():
    class Press(Callback):
        def on_train_batch_start(self, *_):
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt) as caught:
        entrolab.ingleton(time=60, trainer={"callbacks": Press()})
    assert (caught.value.result.status, caught.value.result.rounds) == ("interrupted", 1)


def test_a_wandb_failure_does_not_stop_the_search(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("WANDB_PROJECT", "a/name/that?wandb#refuses")
    assert entrolab.ingleton(rounds=2, out=tmp_path).rounds == 2
    assert capsys.readouterr().err.count("W&B failed") == 1


def test_a_changed_input_is_refused_and_a_missing_one_is_not(tmp_path):
    (edges := tmp_path / "edges.txt").write_text("1 2\n2 3\n3 4\n")
    run = entrolab.decode(edges, rounds=1, out=tmp_path / "run", wandb="disabled").out
    edges.write_text("1 2\n2 3\n3 5\n")
    with pytest.raises(entrolab.InputError, match=r"edges\.txt has changed"):
        entrolab.resume(run, rounds=2)
    edges.unlink()
    assert entrolab.resume(run, rounds=2).nodes == ["1", "2", "3", "4"]
    np.savez(run / "graph.npz", edges=[[0], [1]])
    with pytest.raises(entrolab.InputError, match=r"graph\.npz has changed"):
        entrolab.resume(run)
    (run / "graph.npz").unlink()
    assert entrolab.verify(entrolab.resume(run).out)


def test_a_run_killed_before_its_first_checkpoint_can_start_again(tmp_path):
    (tmp_path / "checkpoints").mkdir()
    (tmp_path / "checkpoints/last.ckpt.partial").write_bytes(b"half")
    assert entrolab.ingleton(rounds=1, out=tmp_path, wandb="disabled").rounds == 1


@pytest.mark.slow
def test_a_forking_strategy_is_refused():
    script = (
        "from lightning import Trainer; from entrolab.tasks.ingleton import IngletonTask\n"
        "Trainer(accelerator='cpu', devices=2, strategy='ddp_fork', logger=False, max_steps=1,"
        "enable_checkpointing=False).fit(IngletonTask())"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 1 and "use strategy='ddp'" in done.stderr
