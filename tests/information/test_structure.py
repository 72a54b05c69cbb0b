"""The paper's identities, on random graphs and trees."""

from itertools import combinations

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import entrolab
from entrolab.information.structure import filled, presented, tree_entropy, trimmed
from entrolab.problems.decode.trees import ItemGraph, compact, restacked

seeds = st.integers(0, 2**32)


def case(seed, n=9, levels=3):
    """A connected weighted graph, its adjacency matrix, and a full tree."""
    rng = np.random.default_rng(seed)
    pairs = [(u, v) for u, v in combinations(range(n), 2) if v == u + 1 or rng.random() < 0.3]
    edges, weights = np.array(pairs).T, rng.uniform(0.1, 3, len(pairs))
    adjacency = np.zeros((n, n))
    adjacency[tuple(edges)] = weights
    digits = rng.integers(2, size=(n, levels)) * 2 ** np.arange(levels)
    return edges, weights, adjacency + adjacency.T, compact(digits.cumsum(axis=1))


@given(seeds)
def test_entropy_is_the_cost_of_a_step_of_the_random_walk(seed):
    """Lemma 4.3 and, for the compressing information, Lemma 6.1 and Theorem 6.1."""
    _, _, adjacency, paths = case(seed)
    degrees, step, shared = adjacency.sum(0), 0, 0
    for u, v in np.argwhere(adjacency):
        depth = (paths[u] == paths[v]).sum()
        meeting = degrees[(paths[:, :depth] == paths[u, :depth]).all(1)].sum()
        step += adjacency[u, v] * np.log2(meeting / degrees[v]) / degrees.sum()
        shared += adjacency[u, v] * np.log2(degrees.sum() / meeting) / degrees.sum()
    measures = entrolab.structural_entropy(adjacency, paths)
    assert measures.value == pytest.approx(step)
    assert measures.compressing_information == pytest.approx(shared, abs=1e-12)
    assert measures.compressing_ratio == pytest.approx(shared / (step + shared), abs=1e-12)


@given(seeds)
def test_the_volume_function_gives_the_entropy_of_the_degrees(seed):
    """Corollary 5.1."""
    _, _, adjacency, paths = case(seed)
    shares = adjacency.sum(0) / adjacency.sum()
    found = entrolab.structural_entropy(adjacency, paths, function="volume")
    assert found.value == pytest.approx(-shares @ np.log2(shares))


@given(seeds)
def test_flow_in_a_symmetric_graph_is_the_cut(seed):
    _, _, adjacency, paths = case(seed)
    cut, flow = (entrolab.structural_entropy(adjacency, paths, function=f) for f in ("cut", "flow"))
    assert flow.value == pytest.approx(cut.value)


def test_flow_around_a_directed_cycle():
    # Each of four leaves costs 1 bit to enter; so does each half, entered by one arc in four.
    cycle = nx.cycle_graph(4, nx.DiGraph)
    assert entrolab.structural_entropy(cycle, [{0, 1}, {2, 3}], function="flow").value == 1.5
    cycle.add_edge(0, 2, weight=4)
    expected = (2 * 1 + 5 * np.log2(6 / 5) + np.log2(6) + 2 + 5 * np.log2(8 / 6)) / 8
    found = entrolab.structural_entropy(cycle, [{0, 1}, {2, 3}], function="flow")
    assert found.value == pytest.approx(expected)


@given(seeds, st.sampled_from([9, 25]))
def test_no_tree_is_below_the_conductance_bound(seed, n):
    """Theorem 4.1."""
    _, _, adjacency, paths = case(seed, n)
    found = entrolab.structural_entropy(adjacency, paths, bound=True)
    assert 0 < found.lower_bound <= found.value
    assert found.conductance_exact == (n == 9)
    graph = nx.from_numpy_array(adjacency)
    assert found.conductance <= nx.conductance(graph, range(n // 2), weight="weight") + 1e-12


def test_the_conductance_of_a_complete_graph():
    """Proposition 6.1."""
    found = entrolab.structural_entropy(nx.complete_graph(8), bound=True)
    assert found.conductance == pytest.approx(8 / 14)


@given(seeds)
def test_every_form_of_a_tree_has_the_same_entropy(seed):
    edges, weights, _, paths = case(seed)
    graph, entropy = ItemGraph.of(edges, weights, 9), tree_entropy(edges, weights, paths)
    assert graph.flat_entropy - graph.information(paths) == pytest.approx(entropy)
    deeper = restacked(paths, 6, np.random.default_rng(seed))
    for form in (trimmed(paths), filled(trimmed(paths)), presented(paths, "auto", None), deeper):
        assert tree_entropy(edges, weights, form) == pytest.approx(entropy)


@given(seeds, st.integers(1, 3), st.booleans())
def test_the_soft_entropy_of_one_hot_assignments_is_the_hard_one(seed, levels, sparse):
    edges, weights, adjacency, paths = case(seed, levels=levels)
    columns, matrices = [np.arange(9), *paths.T[::-1]], []
    for below, above in zip(columns, columns[1:], strict=False):  # noqa: RUF007
        matrix = torch.zeros(9, 9, dtype=torch.float64)  # with modules to spare
        matrix[below, above] = 1
        matrices.append(matrix.requires_grad_())
    graph = torch.tensor(adjacency).to_sparse() if sparse else torch.tensor(adjacency)
    loss = entrolab.soft_entropy(graph, matrices)
    assert loss.item() == pytest.approx(tree_entropy(edges, weights, paths))
    assert all(g.isfinite().all() for g in torch.autograd.grad(loss, matrices))


def test_the_soft_entropy_has_the_right_gradient():
    generator = torch.Generator().manual_seed(0)
    shapes = (9, 4), (4, 2)
    logits = [torch.randn(s, generator=generator).double().requires_grad_() for s in shapes]
    adjacency = torch.tensor(case(0)[2])
    assert torch.autograd.gradcheck(
        lambda *z: entrolab.soft_entropy(adjacency, [part.softmax(1) for part in z]), logits
    )


def test_trees_of_ones_own_in_every_form(tmp_path):
    graph = nx.barbell_graph(3, 0)
    (tmp_path / "tree.csv").write_text("node;module\n" + "".join(f"{v};m{v // 3}\n" for v in graph))
    forms = [{0, 1, 2}, {3, 4, 5}], {v: "ab"[v // 3] for v in graph}, [7, 7, 7, 2, 2, 2]
    values = {entrolab.structural_entropy(graph, t).value for t in (*forms, tmp_path / "tree.csv")}
    assert len(values) == 1
    nested = entrolab.structural_entropy(graph, [[[0, 1], 2], [3, [4, 5]]])
    assert nested.value < values.pop()
    with pytest.raises(entrolab.InputError, match="lacks 1 nodes, such as '5'"):
        entrolab.structural_entropy(graph, [{0, 1, 2}, {3, 4}])
