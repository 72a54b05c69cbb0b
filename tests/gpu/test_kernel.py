"""The Triton kernel: on a GPU if there is one, and otherwise in Triton's interpreter."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from entrolab.information.objectives import distance_ratio, ingleton_ratio, linear_ratio
from entrolab.information.pyramid import INGLETON
from entrolab.problems.questions.constrained import Problem
from entrolab.search import starts
from entrolab.search.cohorts import KernelCohort
from entrolab.search.descent import Restarts, to_pmf
from entrolab.search.device_cohorts import FusedCohort, TorchCohort

pytest.importorskip("triton")

DEVICE = torch.device("cuda:0" if torch.cuda.is_available() else "cpu")
# H(Y) − H(X)/2, with H(X) ≤ 0.3 and H(Y) = 1 missed at the start, and H(XY) ≥ 0.1 met.
ROWS = np.array([[-1, 0, 0, 0.3], [0, 1, 0, -1], [0, 0, 1, -0.1]])
CONSTRAINED = Problem(np.r_[-0.5, 1, 0, 2], np.r_[0, 0, 0, 1.0], ROWS, np.array([0, 1, 0], bool))
CASES = {
    "unequal alphabets": ((3, 2, 4, 3), ingleton_ratio("score", "symmetric")),
    "a norm below": ((4, 4, 4, 4), ingleton_ratio("index", "paper")),
    "a norm above": ((2, 5), distance_ratio(np.array([1.0, 2.0, 2.5]))),
    "constraints": ((3, 6), CONSTRAINED.penalised(3.0, np.array([0, -1.0, 1]))),
    "a numerator each": ((5,) * 4, linear_ratio(INGLETON + np.eye(15)[:3], np.eye(15)[-1])),
    "one variable": ((7,), linear_ratio(np.ones(1), np.zeros(1))),  # no value is to be trusted
    "a constant variable": ((1, 4, 2), distance_ratio(np.array([0, 2, 1, 2, 1, 2, 2.0]))),
    "six variables": ((2, 3, 2, 2, 3, 2), distance_ratio(np.linspace(1, 3, 63))),
}


def restarts(shape):
    return Restarts.at_rest(starts.fresh(starts.Draws(np.random.default_rng(0)), 3, shape))


@pytest.mark.parametrize("kind", [FusedCohort, TorchCohort])
@pytest.mark.parametrize("name", CASES)
def test_the_steps_are_those_of_the_cpu(name, kind):
    shape, ratio = CASES[name]
    steps = 0 if name == "one variable" else 3
    ours, theirs = kind(restarts(shape), *CASES[name], DEVICE), restarts(shape)
    reference = KernelCohort(theirs, shape, ratio, 1)
    np.testing.assert_allclose(ours.advance(0, steps), reference.advance(0, steps), atol=1e-4)
    np.testing.assert_allclose(ours.vectors(), reference.vectors(), atol=3e-4)
    np.testing.assert_allclose(ours.state()["share"], theirs.share, rtol=1e-6)
    np.testing.assert_allclose(to_pmf(ours.state()["logits"]), to_pmf(theirs.logits), atol=3e-4)


@pytest.mark.parametrize("kind", [FusedCohort, TorchCohort])
def test_a_whole_descent_reaches_the_constrained_optimum(kind):
    shape, ratio = CASES["constraints"]
    cohort = kind(restarts(shape), shape, ratio, DEVICE)
    best = cohort.advance(0, 60).argmin()
    np.testing.assert_allclose(cohort.vectors()[best], [0.3, 1, 1], atol=0.02)


def test_converged_restarts_stay_converged():
    """Near an optimum each step is a tie, which all the threads of a restart must break alike."""
    kind = FusedCohort if DEVICE.type == "cuda" else TorchCohort  # the interpreter has no threads
    rng, shape = np.random.default_rng(0), (4,) * 4
    ratio = linear_ratio(INGLETON + rng.uniform(0, 0.01, (96, 15)), np.eye(15)[-1])
    begun = Restarts.at_rest(starts.fresh(starts.Draws(rng), 96, shape))
    ours = kind(begun, shape, ratio, DEVICE).advance(0, 200)
    assert np.mean(ours > KernelCohort(begun, shape, ratio, 1).advance(0, 200) + 1e-3) < 0.04


def test_a_path_depends_on_neither_neighbours_nor_pauses():
    case, begun = CASES["unequal alphabets"], restarts(CASES["unequal alphabets"][0])
    together = FusedCohort(begun, *case, DEVICE)
    together.advance(0, 5)
    begun.logits[0] = np.nan
    paused = FusedCohort(Restarts.at_rest(begun.logits[[2, 0]]), *case, DEVICE)
    paused.advance(0, 2)
    paused = FusedCohort(Restarts(**paused.state()), *case, DEVICE)
    paused.advance(2, 3)
    for name, rows in together.state().items():
        np.testing.assert_array_equal(rows[2], paused.state()[name][0])


COMPILE = """
import json, subprocess, sys, types
import numpy as np, torch, triton
from triton.backends.compiler import GPUTarget
from entrolab.information.objectives import distance_ratio, ingleton_ratio
from entrolab.search import fused

triton.runtime.driver.set_active(types.SimpleNamespace(
    get_current_device=lambda: 0,
    get_current_stream=lambda device: 0,
    get_current_target=lambda: GPUTarget("cuda", 90, 32),
))
kernels, run = [], fused.descend.run
fused.descend.run = lambda *args, **given: kernels.append(run(*args, **given | {"warmup": True}))
for shape, ratio in [
    ((4,) * 4, ingleton_ratio("score", "symmetric")),
    ((6,) * 4, ingleton_ratio("index", "none")),
    ((3, 1, 2), distance_ratio(np.ones(7))),
]:
    logits = torch.zeros(2, np.prod(shape))
    fused.advance(logits, logits.clone(), torch.ones(2), shape, ratio, 200)
with open(sys.argv[1], "wb") as file:
    file.write(kernels[0].asm["cubin"])
usage = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", sys.argv[1]])
print(json.dumps([usage.decode(), [kernel.asm["ptx"] for kernel in kernels]]))
"""


def test_it_compiles_for_an_h100_and_stays_on_the_chip(tmp_path):
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", COMPILE, tmp_path / "descend.cubin"]
    usage, programs = json.loads(subprocess.check_output(command, env=environment))
    assert "STACK:0 " in usage and "LOCAL:0 " in usage  # nothing spills at alphabet 4
    for ptx in programs:
        assert ".target sm_90" in ptx and "tf32" not in ptx and "atom." not in ptx
        assert "fma.rn.f32" not in ptx  # with it, a restart's threads disagree in the last bit
