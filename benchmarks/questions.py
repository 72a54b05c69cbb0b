"""Verdicts on seeded inequalities, and the time to refute beside psitip's search.

Usage: python benchmarks/questions.py [PYTHON], where PYTHON is an interpreter that has psitip.
psitip gets every fourth false case, since it needs seconds for each.
"""

import json
import subprocess
import sys
from collections import Counter
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np

import entrolab

PEER = """
import json, signal, sys, time
from psitip import *
def late(*_): raise TimeoutError
signal.signal(signal.SIGALRM, late)
for terms, chain in json.load(sys.stdin):
    x, started = dict(zip("ABCDE", rv(*"ABCDE"))), time.perf_counter()
    join = lambda names: sum((x[n] for n in names), Comp.empty())
    form = sum(c * I(join(a) & join(b) | join(g)) for c, a, b, g in terms)
    region = (form <= -1e-4) & markov(*map(x.get, chain)) if chain else form <= -1e-4
    signal.alarm(20)
    try:
        with PsiOpts(opt_example_card=[2, 3]):
            model = region.example()
        found = model is not None and float(model[form]) < -1e-9
    except TimeoutError:
        found = False
    signal.alarm(0)
    print(json.dumps([bool(found), time.perf_counter() - started]), flush=True)
"""
TEXTBOOK = [
    ("H(X|Y) <= H(X)", [], "proved"),
    ("I(X;Z) <= I(X;Y)", ["X -> Y -> Z"], "proved"),
    ("2H(XYZ) <= H(XY) + H(YZ) + H(XZ)", [], "proved"),
    ("H(K) >= H(M)", ["M _|_ C", "M = f(C,K)"], "proved"),
    ("2I(C;D) <= I(A;B) + I(A;CD) + 3I(C;D|A) + I(C;D|B)", [], "proved"),
    ("I(X;Y|Z) <= I(X;Y)", [], "refuted"),
    ("I(X;Y|Z) >= I(X;Y)", [], "refuted"),
    ("indep(X,Y,Z)", ["X _|_ Y", "Y _|_ Z", "X _|_ Z"], "refuted"),
    ("I(A;B) <= I(A;B|C) + I(A;B|D) + I(C;D)", [], "refuted"),
]


def quantity(rng, names):
    """I(a;b|given), which is an entropy if a is b."""
    order = "".join(rng.permutation(list(names)))
    given = order[2 : 2 + rng.integers(len(names) - 1)]
    return order[0], order[0] if rng.random() < 0.15 else order[1], given


def value(terms, pmf):
    def entropy(names):
        p = pmf.sum(tuple(i for i in range(pmf.ndim) if "ABCDE"[i] not in names))
        return -np.sum(p[p > 0] * np.log2(p[p > 0]))

    parts = (
        c * (entropy(a + g) + entropy(b + g) - entropy(a + b + g) - entropy(g))
        for c, a, b, g in terms
    )
    return float(sum(parts))


def distribution(rng, n, chain):
    pmf = rng.dirichlet(np.full(3**n, 0.3 / 3 ** (n - 2))).reshape((3,) * n) + 1e-12
    if chain:
        head = pmf.sum(tuple(range(3, n)), keepdims=True)
        pmf = pmf / head * head.sum(0, keepdims=True) * head.sum(2, keepdims=True)
        pmf /= head.sum((0, 2), keepdims=True)
    return pmf / pmf.sum()


def cases(count=240):
    """(terms, Markov chain, expected). A false case is planted: some distribution breaks it."""
    rng, four_atoms = np.random.default_rng(0), np.zeros((2,) * 4)
    four_atoms[[0, 1, 0, 0], [0, 1, 1, 1], [0, 1, 0, 1], [0, 1, 1, 0]] = 0.35, 0.35, 0.15, 0.15
    for i in range(count):
        n, kind = 3 + i % 3, i // 3 % 4
        names, chain = "ABCDE"[:n], "ABC" if kind == 2 else ""
        terms = [
            (int(rng.integers(1, 5)), *quantity(rng, names)) for _ in range(rng.integers(3, 12))
        ]
        if kind == 0:
            yield terms, "", "proved"
        elif kind == 3 and n > 3:  # Ingleton, with nearly all of its violation paid back
            pmf = four_atoms if n == 4 else four_atoms[..., None]
            ingleton = [(1, *"AB", "C"), (1, *"AB", "D"), (1, *"CD", ""), (-1, *"AB", "")]
            share = Fraction(
                rng.uniform(0.5, 0.98) * -value(ingleton, pmf) / value(terms, pmf)
            ).limit_denominator(10**5)
            yield ingleton + [(share * c, *rest) for c, *rest in terms], "", "refuted"
        else:  # just past the best ratio among a hundred random distributions
            other = (1, names[0], names[-1], "")
            pool = [distribution(rng, n, chain) for _ in range(100)]
            least = min(
                value(terms, p) / value([other], p) for p in pool if value([other], p) > 0.02
            )
            yield [*terms, (-Fraction(int(102 * least) + 1, 100), *other[1:])], chain, "refuted"


def text(terms):
    parts = (f"{c} I({a};{b}{'|' * bool(g)}{','.join(g)})" for c, a, b, g in terms)
    return " + ".join(parts) + " >= 0"


def main(peer):
    entrolab.check("I(A;B) <= I(A;B|C) + I(A;B|D) + I(C;D) + 0.085 H(ABCD)")  # imports and compiles
    generated = list(cases())
    asked = [
        (text(t), [" -> ".join(chain)] * bool(chain), verdict) for t, chain, verdict in generated
    ]
    tally, times = Counter(), []
    for inequality, given, expected in asked + TEXTBOOK:
        started = perf_counter()
        verdict = entrolab.check(inequality, given=given).verdict
        times.append((verdict == "refuted", perf_counter() - started))
        with TemporaryDirectory() as folder:
            assert entrolab.verify(
                entrolab.check(inequality, given=given, out=folder, wandb="disabled").out
            )
        tally[expected, verdict] += 1
    for (expected, verdict), count in sorted(tally.items()):
        print(f"should be {expected}, is {verdict}: {count}")
    false = [i for i, case in enumerate(generated) if case[2] == "refuted"]
    rows = {"entrolab, all": [times[i] for i in false], "entrolab": [times[i] for i in false[::4]]}
    if peer:
        sent = [
            [[(float(c), *rest) for c, *rest in generated[i][0]], generated[i][1]]
            for i in false[::4]
        ]
        answer = subprocess.run(
            [peer, "-c", PEER],
            input=json.dumps(sent),
            text=True,
            check=True,
            stdout=subprocess.PIPE,
        )
        rows["psitip"] = [
            json.loads(line) for line in answer.stdout.splitlines() if line[:1] == "["
        ]
    print("| Search | Refuted | Median seconds | Total seconds |")
    for name, row in rows.items():
        found, seconds = np.array(row).T
        refuted = f"{found.sum():.0f} of {len(found)}"
        print(f"| {name} | {refuted} | {np.median(seconds):.3f} | {seconds.sum():.1f} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
