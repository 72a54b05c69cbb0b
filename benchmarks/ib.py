"""The bottleneck curve beside embo, then the certified and the large cases. All in nats.

Usage: python benchmarks/ib.py DATA [peer|certified|colour|tall], where DATA holds tables/.
Needs the peers extra.
"""

import resource
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pandas as pd
from embo import InformationBottleneck
from scipy.spatial.distance import cdist

import entrolab


def random_table(*shape, seed=0):
    return np.random.default_rng(seed).dirichlet(np.ones(np.prod(shape))).reshape(shape)


def timed(call, **options):
    started = perf_counter()
    return call(**options), perf_counter() - started


def tuned_embo(joint, curve):
    """64 multipliers over the range in which the curve rises from 0 to 99.5% of I(X;Y)."""
    betas = np.diff(curve.rates) / np.diff(curve.relevances)
    last = betas[np.searchsorted(curve.relevances, 0.995 * curve.information) - 1]
    options = {"minbeta": 0.95 * betas[0], "maxbeta": last, "numbeta": 64}
    search = InformationBottleneck(pxy=joint, rtol=1e-9, iterations=3000, **options)
    rates, relevances, *_ = search.get_bottleneck()
    order = np.argsort(rates)
    return np.r_[0, rates[order]] * np.log(2), np.r_[0, relevances[order]] * np.log(2)


def peer(_):
    print("| Table | Error | Seconds | embo's error | embo's seconds |")
    hamming = entrolab.Hamming(10, 0.05, "nats")
    tables = {"Hamming (10, 0.05)": hamming.joint()}
    tables |= {f"random {n} × 32": random_table(n, 32) for n in (32, 128)}
    for name, joint in tables.items():
        ours, seconds = timed(entrolab.bottleneck, table=joint, units="nats")
        theirs, their_seconds = timed(tuned_embo, joint=joint, curve=ours)
        grid = np.linspace(0, ours.rates[-1], 4000)
        if name.startswith("Hamming"):
            truth = np.array([hamming.ib(rate) for rate in grid])
        else:  # the best of everything, with two much finer searches
            finer = [
                entrolab.bottleneck(joint, tolerance=1e-6, seed=s, units="nats") for s in (1, 2)
            ]
            curves = [theirs, *((c.rates, c.relevances) for c in (ours, *finer))]
            truth = np.max([np.interp(grid, *curve) for curve in curves], axis=0)
        error = (truth - np.interp(grid, ours.rates, ours.relevances)).max()
        their_error = (truth - np.interp(grid, *theirs))[grid <= theirs[0][-1]].max()
        print(f"| {name} | {error:.1e} | {seconds:.1f} | {their_error:.1e} | {their_seconds:.1f} |")


def run(name, table, **options):
    with TemporaryDirectory() as folder:
        found = entrolab.bottleneck(table, units="nats", out=folder, wandb="disabled", **options)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        verdict, checking = timed(entrolab.verify, run=folder)
    assert verdict
    certified = "" if found.certified_gap is None else f"{found.certified_gap:.1e}"
    print(
        f"| {name} | {len(found.rates)} | {found.chord_gap:.1e} | {certified} "
        f"| {(found.uppers - found.relevances).max():.1e} | {found.solve_seconds:.1f} "
        f"| {checking:.1f} | {peak:.2f} GiB |",
        flush=True,
    )


def certified(data):
    run("newsgroups, 100 × 4", data / "tables/newsgroups-words.csv")
    for shape in ((200, 2), (40, 3), (4, 50), (20, 5)):
        run("random {} × {}".format(*shape), random_table(*shape))


def colour(data):
    chips = pd.read_csv(data / "tables/colour-chips.csv")[["L", "a", "b"]]
    channel = np.exp(-cdist(chips, chips, "sqeuclidean") / 128)
    run("colours, 330 × 330", channel / channel.sum(axis=1, keepdims=True), progress=True)


def tall(_):
    run("random 10,000 × 20, 100 symbols", random_table(10_000, 20), symbols=100, progress=True)


if __name__ == "__main__":
    entrolab.bottleneck(hamming=(2, 0.1), rounds=2)  # imports and compiles
    print("| Table | Points | Chord gap | Certified gap | Band | Seconds | Verify | Peak memory |")
    for part in sys.argv[2:] or ["certified", "colour", "tall", "peer"]:
        globals()[part](Path(sys.argv[1]))
