"""Every command on a GPU: the real one if there is one, and otherwise the stand-in."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import torch

import entrolab
from entrolab.data.codes import read_problem
from entrolab.data.modules import ChannelData, TableData
from entrolab.hardware.tensors import own_arithmetic
from entrolab.information.objectives import ingleton_ratio
from entrolab.problems.bottleneck.encoders import Source
from entrolab.problems.bottleneck.iteration import Iteration
from entrolab.problems.code.soft_code import SoftCode
from entrolab.problems.decode.soft_moves import SparseAssignment
from entrolab.problems.decode.trees import ItemGraph
from entrolab.registry import PROBLEMS
from entrolab.runtime.plan import Plan
from entrolab.runtime.trainers import choose_hardware
from entrolab.search import backends, distribution, sizing
from entrolab.search.descent import Restarts
from entrolab.search.device_cohorts import FusedCohort, GraphCohort, TorchCohort
from entrolab.search.rounds import Ranks
from entrolab.tasks.capacity import CapacityTask
from entrolab.tasks.mi import MiTask

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROOT = Path(__file__).parents[2]
KILLS = runpy.run_path(str(ROOT / "benchmarks/kills.py"))
ON_GPU = {"trainer": {"accelerator": "cuda"}, "wandb": "disabled"}
SAME_BITS = {"ingleton", "target", "optimize", "check", "inner-bound"}  # that docs/devices.md names
SCORE = ingleton_ratio("score", "none")


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    return KILLS["jobs"](tmp_path_factory.mktemp("inputs"))


@pytest.mark.parametrize("name", PROBLEMS)
def test_a_command_runs_and_resumes(name, jobs, gpu, cli, tmp_path, request):
    words = [name, *jobs[name], "--trainer.accelerator", "cuda", "--no-progress"]
    assert cli(*words, "--rounds", 2, "--out", "resumed")[::2] == (0, "")
    assert cli("resume", "resumed", "--rounds", 3)[0] == 0
    assert entrolab.verify("resumed")
    if name in SAME_BITS or not torch.cuda.is_available():
        assert cli(*words, "--rounds", 3, "--out", "straight")[0] == 0
        assert KILLS["contents"](tmp_path / "resumed") == KILLS["contents"](tmp_path / "straight")
    if not torch.cuda.is_available() and name not in ("observe", "bound"):
        assert request.getfixturevalue("stand_in").operations > 20


def test_answers_on_a_gpu(gpu):
    assert entrolab.ingleton(alphabet=3, transform="none", **ON_GPU).value < -0.08937
    assert entrolab.ingleton(alphabet=2, model="mlp", rounds=1, **ON_GPU).value < 0
    assert entrolab.decode(nx.karate_club_graph(), method="soft", **ON_GPU).value < 3.36
    found = entrolab.bottleneck(hamming=(6, 0.05), rate=1, tolerance=1e-3, **ON_GPU)
    assert found.value == pytest.approx(entrolab.Hamming(6, 0.05).ib(1), abs=1e-6)
    assert entrolab.code(ROOT / "examples/butterfly.yaml", **ON_GPU).verdict == "found"


def test_a_cohort_that_began_on_a_gpu_goes_on_there_or_on_a_cpu(gpu, monkeypatch, tmp_path):
    """Rounds of 8 steps, so that the checkpoint holds a cohort; tables too large for the chip."""
    monkeypatch.setattr(distribution, "SETTINGS", distribution.Settings(round_cost=1))
    monkeypatch.setattr(sizing, "_CHIP", sizing._Chip(cells=1))
    options = {"alphabet": 3, "population": 50, **ON_GPU}
    straight = entrolab.ingleton(rounds=3, **options)
    entrolab.ingleton(rounds=2, out=tmp_path, **options)
    np.testing.assert_array_equal(entrolab.resume(tmp_path, rounds=3).pmf, straight.pmf)
    assert entrolab.resume(tmp_path, rounds=25, accelerator="cpu").value < -0.089


def test_a_population_that_was_not_asked_for_follows_the_device(gpu, tmp_path):
    entrolab.ingleton(alphabet=3, rounds=1, out=tmp_path, wandb="disabled")
    for rounds, accelerator, gpus in ((2, "cuda", 1), (3, "cpu", 0)):
        entrolab.resume(tmp_path, rounds=rounds, accelerator=accelerator)
        usual = sizing.usual_population((3,) * 4, gpus=gpus)
        assert f"population: {usual}\n" in (tmp_path / "config.yaml").read_text()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="the stand-in is of one process")
def test_two_processes_on_gpus(jobs, tmp_path):
    """With one card, they share it."""
    script = "import json, sys; from entrolab.cli import main; "
    script += "sys.exit(max(main(words) for words in json.loads(sys.argv[1])))"
    (tmp_path / "all.py").write_text(script)
    names, shared = (
        ("ingleton", "mi", "capacity"),
        ["--rounds", "2", "--trainer.accelerator", "cuda"],
    )
    runs = [[name, *map(str, jobs[name]), *shared, "--out", name] for name in names]
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    address = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = [*launcher, *address, "all.py", json.dumps(runs)]
    subprocess.run(command, check=True, cwd=tmp_path, timeout=180)
    assert all(entrolab.verify(tmp_path / name) for name in names)


def some_restarts():
    return Restarts.at_rest(np.random.default_rng(0).standard_normal((6, 81), np.float32))


def test_a_graph_replays_the_steps_that_it_recorded(gpu):
    graph, plain = (
        kind(some_restarts(), (3,) * 4, SCORE, gpu) for kind in (GraphCohort, TorchCohort)
    )
    np.testing.assert_array_equal(graph.advance(0, 9), plain.advance(0, 9))


@pytest.mark.parametrize("fault", ["wrong", "absent"])
def test_a_kernel_that_fails_its_check_is_not_used(fault, gpu, monkeypatch, capsys):
    backend, descend = backends.backend_for(Ranks(accelerator=gpu)), FusedCohort.descend
    assert type(backend.mirror_descent(some_restarts(), (3,) * 4, SCORE)) is FusedCohort

    def faulty(cohort, steps):
        if fault == "absent":
            raise ModuleNotFoundError("No module named 'triton'")
        return descend(cohort, steps - 1)

    monkeypatch.setattr(FusedCohort, "descend", faulty)
    monkeypatch.setattr(backends, "_passed", {})
    for _ in range(2):
        assert type(backend.mirror_descent(some_restarts(), (3,) * 4, SCORE)) is GraphCohort
    assert capsys.readouterr().err.count("slower descent") == 1


def test_only_large_work_is_given_to_a_gpu(monkeypatch):
    from lightning.pytorch.accelerators import CUDAAccelerator

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(CUDAAccelerator, "is_available", staticmethod(lambda: True))
    monkeypatch.setattr(CUDAAccelerator, "parse_devices", staticmethod(lambda devices: [0]))

    def chosen(command, *inputs, time=None, rounds=None, devices=1, **options):
        plan = Plan("id", devices, time, rounds, "bits", "disabled", 60, {})
        return choose_hardware(PROBLEMS[command].task()(*inputs, **options), plan).accelerator

    table = np.random.default_rng(0).normal(size=(200, 20))
    assert "cpu" == chosen("ingleton") == chosen("ingleton", rounds=20) == chosen("inner-bound")
    assert "cpu" == chosen("mi", table, x=0, y=1) == chosen("capacity", "gaussian", snr_db=0)
    assert chosen("decode", nx.karate_club_graph(), time=600) == "cpu"
    assert chosen("ingleton", time=60, devices=4) == "cpu"  # for want of GPUs
    assert "cuda" == chosen("ingleton", time=60) == chosen("ingleton", population=200_000)
    assert "cuda" == chosen("inner-bound", time=60) == chosen("ingleton", rounds=1000)
    assert chosen("mi", table, x=list(range(10)), y=list(range(10, 20))) == "cuda"


def test_a_population_fits_the_gpus_memory():
    shape, gibibyte = (20,) * 4, 2**30
    small, large = (sizing.fit_to_gpus(shape, "mirror", None, 2, n * gibibyte) for n in (1, 80))
    assert small < large and small / 2 * 20**4 * 4 * 12 < gibibyte
    with pytest.raises(entrolab.InputError, match=r"--population \d+ or less"):
        sizing.fit_to_gpus(shape, "mirror", large, 2, gibibyte)


@pytest.mark.parametrize("switch", ["older", "newer"])
def test_claims_are_computed_without_tf32(switch):
    matmul = torch.backends.cuda.matmul
    try:
        if switch == "older":
            torch.set_float32_matmul_precision("high")
        else:
            matmul.fp32_precision = "tf32"
        with own_arithmetic():
            assert matmul.fp32_precision == "ieee"
        assert matmul.fp32_precision == "tf32"
    finally:
        torch.set_float32_matmul_precision("highest")


def test_the_stand_in_refuses_and_counts_as_cuda_would(stand_in):
    there, here = torch.ones(3, device="cuda"), torch.ones(3)
    for fault in (lambda: there + here, there.numpy, lambda: torch.cat([here, there])):
        with pytest.raises((RuntimeError, TypeError)):
            fault()
    assert (there * torch.tensor(2.0)).is_cuda and not stand_in.waits
    assert here.pin_memory().to("cuda", non_blocking=True).is_cuda and not stand_in.waits
    _ = float(there.sum()), there.cpu(), here.to(there), there[[0, 1]], there[there > 0]
    assert stand_in.waits.total() == 5


def waits_by_line(stand_in, work):
    stand_in.waits.clear()
    work()
    return dict(stand_in.waits)


def test_searches_do_not_wait_at_each_step(stand_in, gpu):
    joint, rng = np.eye(3) / 6 + 1 / 18, np.random.default_rng(0)
    graph = ItemGraph.of(np.array([[0, 1], [1, 2]]), np.ones(2), 3)
    code = SoftCode(read_problem(ROOT / "examples/butterfly.yaml"), gpu)
    logits = {name: torch.ones(*shape, 2, device=gpu) for name, shape in code.shapes().items()}
    for loop in (
        lambda steps: GraphCohort(some_restarts(), (3,) * 4, SCORE, gpu).advance(0, steps),
        lambda steps: Iteration(Source(joint), gpu).run([joint], *np.ones((3, 1)), steps),
        lambda steps: SparseAssignment(graph, graph.singletons(2), rng, gpu).descend(steps),
        lambda steps: code.descend(logits, steps, 1.0),
    ):
        few, many = (waits_by_line(stand_in, lambda: loop(n)) for n in (4, 8))  # noqa: B023
        assert few == many
    assert stand_in.replays == 3 + 7


@pytest.mark.parametrize("estimator", ["mi", "barber-agakov", "narr", "mine", "infonce"])
def test_training_does_not_wait_at_each_step(estimator, stand_in):
    from lightning import Trainer

    def fit(batches):
        if estimator == "mi":
            table = np.random.default_rng(0).normal(size=(200, 2)).round(1)
            task, data = MiTask(), TableData(table, x=0, y=1, batches=batches)
        else:
            task = CapacityTask("gaussian", peak=[1, 2], resolution=0, estimator=estimator)
            data = ChannelData(16, batches)
        quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
        Trainer(accelerator="cuda", max_epochs=1, **quiet).fit(task, datamodule=data)

    few, many = (waits_by_line(stand_in, lambda: fit(n)) for n in (2, 6))  # noqa: B023
    assert few == many
