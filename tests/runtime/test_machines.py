"""What a run learns about its machine, and how ranks share work."""

import numpy as np
import psutil
import pytest
from lightning import Trainer
from lightning.pytorch.strategies import DDPStrategy

import entrolab
from entrolab.hardware.memory import free_memory
from entrolab.search.rounds import Ranks

MIB = 2**20
CGROUPS = {
    "version 2": {
        "proc/self/cgroup": "0::/slurm/job_7/step_0\n",
        "sys/fs/cgroup/slurm/job_7/step_0/memory.max": "max\n",
        "sys/fs/cgroup/slurm/job_7/memory.max": f"{100 * MIB}\n",
        "sys/fs/cgroup/slurm/job_7/memory.current": f"{70 * MIB}\n",
        "sys/fs/cgroup/slurm/job_7/memory.stat": f"anon 5\ninactive_file {10 * MIB}\n",
    },
    "version 1, in a container that sees only its own": {
        "proc/self/cgroup": "5:cpu,cpuacct:/docker/a\n4:memory:/docker/a\n",
        "sys/fs/cgroup/memory/memory.limit_in_bytes": f"{100 * MIB}\n",
        "sys/fs/cgroup/memory/memory.usage_in_bytes": f"{70 * MIB}\n",
        "sys/fs/cgroup/memory/memory.stat": f"total_inactive_file {10 * MIB}\n",
    },
}


@pytest.mark.parametrize("name", CGROUPS)
def test_memory_is_what_the_jobs_cgroup_has_left(name, tmp_path):
    assert free_memory(tmp_path) == pytest.approx(psutil.virtual_memory().available, rel=0.5)
    for path, text in CGROUPS[name].items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    assert free_memory(tmp_path) == 40 * MIB


@pytest.mark.parametrize("count", [1, 2, 3, 20])
def test_each_job_goes_to_one_rank_and_loads_are_even(count):
    costs = np.random.default_rng(count).exponential(size=16)
    shares = [Ranks(rank, count).my_jobs(costs.tolist()) for rank in range(count)]
    assert sorted(job for share in shares for job in share) == list(range(16))
    assert np.ptp([costs[share].sum() for share in shares]) <= costs.max()


def test_mps_is_refused():
    with pytest.raises(entrolab.InputError, match="float64"):
        entrolab.ingleton(trainer={"accelerator": "mps"})


def test_lightning_has_the_private_names_that_a_run_replaces():
    trainer = Trainer(accelerator="cpu", logger=False)
    assert callable(trainer._signal_connector.register_signal_handlers)
    assert callable(trainer.fit_loop.epoch_loop._broadcast_sigterm_tensor)
    assert callable(DDPStrategy._configure_launcher)
