import csv
import re
from functools import cache
from itertools import combinations, pairwise

import networkx as nx
import numpy as np
import pytest

import entrolab

KARATE = nx.Graph(nx.karate_club_graph().edges())


def partitions(items):
    if len(items) < 2:
        yield [items]
        return
    for rest in partitions(items[1:]):
        yield [items[:1], *rest]
        for i, part in enumerate(rest):
            yield [*rest[:i], items[:1] + part, *rest[i + 1 :]]


def intervals(items):
    for count in range(len(items)):
        for cuts in combinations(range(1, len(items)), count):
            yield [items[a:b] for a, b in pairwise([0, *cuts, len(items)])]


def least_entropy(adjacency, height, splits, count=None):
    """By trying every tree, with Eq. 2 as it is written."""
    degrees = adjacency.sum(0)

    @cache
    def below(nodes, levels, count=None):
        options = splits(nodes) if levels > 1 else [[(v,) for v in nodes]]
        return min(
            sum(cost(part, nodes, levels) for part in parts)
            for parts in options
            if count in (None, len(parts))
        )

    def cost(part, parent, levels):
        volume, inside = degrees[[*part]].sum(), adjacency[np.ix_(part, part)].sum()
        own = (volume - inside) * np.log2(degrees[[*parent]].sum() / volume) / degrees.sum()
        return own + (below(part, levels - 1) if len(part) > 1 else 0)

    return below(tuple(range(len(degrees))), height, count)


def random_matrix(n, seed):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.exponential(size=(n, n)) * (rng.random((n, n)) < 0.5), 1)
    upper[np.arange(n - 1), np.arange(1, n)] += 0.1
    return upper + upper.T


@pytest.mark.parametrize("method", ["hybrid", "soft", "discrete"])
@pytest.mark.parametrize(
    ("height", "count"), [(2, None), (3, None), (2, 2), (3, 5), ("auto", None)]
)
def test_small_graphs_reach_the_optimum(method, height, count):
    adjacency = random_matrix(7, 1)
    found = entrolab.decode(adjacency, height=height, method=method, modules=count)
    best = least_entropy(adjacency, 7 if height == "auto" else height, partitions, count)
    assert found.value == pytest.approx(best, rel=0.02 if method == "soft" else 1e-12)
    assert found.value >= best - 1e-12
    assert count in (None, found.modules[0])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("count", [None, 3])
@pytest.mark.parametrize("height", [2, 3, 4, "auto"])
def test_contiguous_is_the_optimum_over_intervals(seed, height, count):
    adjacency = random_matrix(10, seed)
    found = entrolab.decode(adjacency, height=height, contiguous=True, modules=count)
    best = least_entropy(adjacency, 10 if height == "auto" else height, intervals, count)
    assert found.value == pytest.approx(best, abs=1e-12)


def test_the_sparse_and_dense_interval_programmes_agree():
    rng = np.random.default_rng(0)
    starts = rng.integers(400, size=3000)
    pairs = np.column_stack([starts, starts + rng.zipf(1.6, 3000).clip(max=90)])
    sparse = entrolab.decode(pairs, contiguous=True, repeats="sum")
    graph = sparse.graph
    linked = len(np.unique(sparse.paths[graph.degrees > 0]))
    dense = entrolab.decode(pairs, contiguous=True, repeats="sum", modules=linked)
    assert sparse.value == pytest.approx(dense.value, abs=1e-12)


def test_bins_are_merged_where_contacts_are_sparse_and_written_as_bed(tmp_path):
    rng = np.random.default_rng(0)
    contacts = rng.integers(200, size=(1500, 2)) + 200 * rng.integers(8, size=(1500, 1))
    (path := tmp_path / "chr7.txt").write_text("".join(f"{a}000 {b}000\n" for a, b in contacts + 1))
    found = entrolab.decode(
        path, contiguous=True, merge="auto", repeats="sum", out=tmp_path / "run", wandb="disabled"
    )
    assert 16 < len(found.nodes) < 600
    assert entrolab.verify(found.out)
    rows = [line.split("\t") for line in (found.out / "domains.bed").read_text().splitlines()]
    assert {row[0] for row in rows} == {"chr7"}
    ends = np.array([int(row[2]) for row in rows])
    assert all(np.abs(ends - 200_000 * k).min() < 30_000 for k in range(1, 9))


@pytest.mark.parametrize(("height", "known"), [(2, 3.3521), (3, 2.9145), ("auto", 2.5972)])
def test_karate(height, known):
    assert entrolab.decode(KARATE, height=height).value < known


def test_planted_modules_are_found_under_the_callers_own_nodes():
    graph = nx.relabel_nodes(nx.ring_of_cliques(6, 8), lambda v: (v // 8, v % 8))
    graph.add_node("alone")
    found = entrolab.decode(graph, labels={v: v[0] for v in graph})
    assert (found.nmi, found.ari) == pytest.approx((1, 1))
    assert nx.community.is_partition(graph, found.partition())
    assert entrolab.structural_entropy(graph, found).value == found.value
    assert entrolab.decode(graph, modules=3).modules == [3]


def test_a_run_folder(cli, tmp_path, tampered):
    names = {v: f"n{v}" for v in KARATE} | {
        0: "=1+1",
        1: "O'Neil, é",
        2: "NA",
        3: "007",
        4: "$\\x$",
    }
    with (tmp_path / "g.csv").open("w") as file:
        csv.writer(file).writerows((names[u], names[v]) for u, v in KARATE.edges)
    status, out, _ = cli("decode", "g.csv", "--height", 4, "--units", "nats", "--out", "run")
    assert status == 0 and "34 nodes, 78 edges; no weights" in out
    run = tmp_path / "run"
    assert {"tree.png", "matrix.png"} < {path.name for path in run.iterdir()}
    header, *rows = csv.reader((run / "tree.csv").open())
    assert header == ["node", "level1", "level2", "level3"]
    assert {row[0] for row in rows} == {*names.values(), "'=1+1"} - {"=1+1"}
    text = (run / "tree.nwk").read_text()
    assert "'O''Neil, é'" in text and text.count("(") == text.count(")")
    assert text.replace("Neil,", "").count(",") == 33
    assert cli("verify", run)[0] == cli("report", run)[0] == 0
    measured = cli("structural-entropy", "g.csv", run, "--units", "nats")[1]
    assert len({re.search(r"structural entropy +(.*)", text)[1] for text in (out, measured)}) == 1
    assert cli("decode", "--config", run / "config.yaml", "--out", "again")[0] == 0
    assert (tmp_path / "again/tree.csv").read_text() == (run / "tree.csv").read_text()

    assert not entrolab.verify(tampered(run, value=1.0))
    moved = tampered(run)
    rows[0][1] = rows[0][1] + "0"
    csv.writer(file := (moved / "tree.csv").open("w")).writerows([header, *rows])
    file.close()
    assert not entrolab.verify(moved)


def test_resuming_gives_the_same_tree(tmp_path):
    graph = nx.gnm_random_graph(300, 900, seed=1)
    entrolab.decode(graph, height=3, rounds=2, out=tmp_path / "run", wandb="disabled")
    resumed = entrolab.resume(tmp_path / "run", rounds=5)
    assert np.array_equal(resumed.paths, entrolab.decode(graph, height=3, rounds=5).paths)
