from itertools import permutations

import cdd
import numpy as np
import pytest

import entrolab
from entrolab.information.objectives import ingleton_ratio
from entrolab.information.pyramid import COORDINATES, RAYS, transform_matrix
from entrolab.information.vectors import entropy_vector, relabelled


def test_six_rounds_pass_the_published_bound(bound_run):
    volumes = bound_run.volumes
    assert 81 < bound_run.low < bound_run.value < bound_run.high < bound_run.outer.low
    assert 70 < volumes["none"].value < volumes["no-moves"].value < volumes["all"].value
    assert bound_run.pmfs.dtype.kind == "u" and entrolab.verify(bound_run.out)


def test_the_papers_method_passes_its_exact_figure():
    assert entrolab.inner_bound(method="facets", alphabet=4, rounds=3).low > 66.1340


def test_resume_is_bit_for_bit(bound_run, tmp_path):
    entrolab.inner_bound(rounds=4, alphabet=5, out=tmp_path, wandb="disabled")
    resumed = entrolab.resume(tmp_path, rounds=6)
    np.testing.assert_array_equal(resumed.pmfs, bound_run.pmfs)
    assert resumed.value == bound_run.value


def test_merging_runs_and_a_false_inequality(bound_run, ingleton_run, tmp_path):
    rows = [[1, 1, 1, 1] + [0] * 7, [2, 1, 1, 1] + [0] * 7]
    sources = [bound_run.out, ingleton_run.out, bound_run]
    merged = entrolab.inner_bound(
        init=sources, inequalities=rows, rounds=1, out=tmp_path, wandb="disabled"
    )
    assert merged.low > bound_run.low and len(merged.pmfs) < len(bound_run.pmfs) + 600
    assert ingleton_ratio("score", "symmetric")(merged.entropy_vectors).min() < -0.09249
    assert merged.refuted_inequalities == [2] and entrolab.verify(tmp_path)
    assert entrolab.resume(tmp_path, rounds=2).value > merged.value


def test_the_cap_on_points(bound_run):
    assert len(entrolab.inner_bound(init=bound_run, points=5, rounds=1).pmfs) == 5
    result = entrolab.inner_bound(points=300, alphabet=4, transform="none", rounds=4)
    assert len(result.pmfs) == 300 and result.value == result.volumes["none"].value > 66


@pytest.mark.parametrize("order", list(permutations(range(4)))[::5])
def test_a_mixture_shows_that_a_vector_is_inside(bound_run, order):
    rng = np.random.default_rng(0)
    moved = bound_run.entropy_vectors[:3].sum(0) @ transform_matrix("paper").T
    vector = relabelled(moved + RAYS[:, 1:] @ rng.uniform(0, 0.01, 14), order)
    answer = entrolab.inside(bound_run, vector)
    assert answer.inside and answer.weights.min() > 0
    np.testing.assert_allclose(answer.weights @ answer.vectors, vector, atol=1e-8)
    back = np.argsort(order)
    for part, weights, point in zip(answer.vectors, answer.pmfs, answer.points, strict=True):
        own = entropy_vector(weights / weights.sum())
        if point < 0:
            np.testing.assert_allclose(part, own, atol=1e-12)
            continue
        x, raw = (COORDINATES @ relabelled(h, back) for h in (part, own))
        for pool in ([0], [2], [3], [5], [6], [1, 4, 9], [7, 8, 10]):
            assert x[pool].sum() == pytest.approx(raw[pool].sum(), abs=1e-9)
        assert np.all(x[:9] > raw[:9] - 1e-9) and x.min() > -1e-9


def test_each_point_is_inside_its_own_bound(bound_run):
    assert all(entrolab.inside(bound_run, h) for h in bound_run.entropy_vectors[:8])


def test_inside_on_the_command_line(bound_run, cli, tmp_path):
    assert cli("inside", bound_run.out, "vamos-ray")[1].startswith("not inside")
    assert "breaks the Shannon inequality" in cli("inside", bound_run.out, "1," * 14 + "9")[1]
    status, printed, _ = cli("inside", bound_run.out, "uniform-2-4", "--out", "proof")
    assert status == 0 and printed.startswith("inside") and printed.count("a linear code") == 1
    assert np.load(tmp_path / "proof/mixture.npz")["weights"] == pytest.approx([1 / np.log2(3)])


def test_exported_rays_and_inequalities_describe_one_cone(bound_run, tmp_path):
    written = entrolab.export(bound_run.out, out=tmp_path, points=1)
    rays, facets = (
        np.array(
            [[int(n) for n in line.split()] for line in path.read_text().splitlines()[5:-1]],
            dtype=object,
        )
        for path in written.files
    )
    assert rays[0].tolist() == [1] + [0] * 15
    products = facets @ rays[1:].T
    assert products.min() == 0
    # Each upper facet passes through 14 independent rays.
    unit = rays[1:].astype(float) / rays[1:].astype(float).max(1, keepdims=True)
    assert all(np.linalg.matrix_rank(unit[row == 0], 1e-12) == 14 for row in products[15:])
    matrix = cdd.matrix_from_array(unit.tolist(), rep_type=cdd.RepType.GENERATOR)
    assert len(cdd.copy_inequalities(cdd.polyhedron_from_matrix(matrix)).array) <= len(facets) + 1
    assert entrolab.inside(bound_run, rays[-1, 1:].astype(float))


def test_a_large_bound_exports_rays_only(bound_run, tmp_path):
    assert [p.name for p in entrolab.export(bound_run, out=tmp_path).files] == ["inner-bound.ext"]


def test_a_run_that_started_from_another_resumes(bound_run, tmp_path):
    entrolab.inner_bound(init=bound_run.out, alphabet=5, rounds=1, out=tmp_path, wandb="disabled")
    assert entrolab.resume(tmp_path, rounds=2).rounds == 2
