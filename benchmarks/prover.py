"""The prover on converses of 12 to 30 variables, beside HiGHS on the whole reduced programme.

Usage: python benchmarks/prover.py PROBLEMS [--seeds N] [--limit SECONDS]

PROBLEMS is a folder with the CAI toolbox's problem files, under the names below. Each answer is
verified. The prover's time is that of a whole call, from reading the file to the exact proof;
neither side is charged for imports. Run it on one core: taskset -c 0 python ...
"""

import argparse
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import entrolab
from entrolab.data.questions import expressions, statements
from entrolab.problems.questions.instance import pose_check
from entrolab.prover.programme import Programme

EXAMPLES = Path(__file__).parents[1] / "examples/converses"
FILES = {
    "regenerating-4-3-3": "4A + 6B >= 3",
    "caching-2x3": "M + R >= 5/3",
    "spir-2x2": "A + B >= 2",
    "cds-6x6": "10N >= 11",
    "regenerating-5-4-4": "15A + 10B >= 6",
    "pir-3x2": "A + 15B >= 70/9",
    "pir-4x2": "12H(A11,A21,S3,S4) >= 23",
}
TYPED = {
    "index coding, cycle of 15": ("H(M) >= 15/2", ["n = 15", EXAMPLES / "index-coding.yaml"]),
    "Han's inequality": ("sum_{i=1}^n H(X_j for j in 1..n if j != i) >= (n-1) H(X^n)", ["n = 18"]),
    "Markov chain": ("I(X_1;X_30) <= I(X_14;X_15)", ["X_1 -> ... -> X_30"]),
    "memoryless channel, 12 uses": (
        "I(M;Y^n) <= sum_{i=1}^n I(X_i;Y_i)",
        ["n = 12", "X^n = f(M)", "(M,X^n,Y^{i-1}) -> X_i -> Y_i for i in 1..n"],
    ),
    "the same with feedback": ("I(M;Y^n) <= n C", [EXAMPLES / "channel.yaml"]),
}
CORNERS = {"regenerating-4-3-3": ["A", "B"], "caching-2x3": ["M", "R"]}
MOST_COLUMNS = 40_000  # of a whole programme that is built


def timed(command, *arguments, **options):
    """With nothing remembered from earlier calls."""
    expressions._read.cache_clear()
    statements._parse.cache_clear()
    with TemporaryDirectory() as folder:
        started = perf_counter()
        answer = command(*arguments, **options, out=folder, wandb="disabled")
        seconds = perf_counter() - started
        assert entrolab.verify(folder)
    return answer, seconds


def from_the_shell(claim, given):
    words = [word for text in given for word in ("--given", str(text))]
    with TemporaryDirectory() as folder:
        started = perf_counter()
        command = [sys.executable, "-m", "entrolab", "check", claim, *words, "--out", folder]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return perf_counter() - started


def whole_programme(claim, given, limit):
    """Its columns, and HiGHS's time by the quicker of its two methods; None if it is over."""
    deciding = pose_check(claim, given=given, units="bits").deciding
    prover, times = deciding.prover, []
    if (rows := prover.whole_rows(MOST_COLUMNS)) is None:
        return None, None
    for method in ("ipm", "simplex"):
        programme = Programme(prover.reduction, prover.goal(deciding.minima[0].top))
        programme.add(rows)
        options = {"solver": method, "presolve": "on", "time_limit": min([limit, *times])}
        for name, value in options.items():
            programme.solver.setOptionValue(name, value)
        started = perf_counter()
        programme.solver.run()
        if programme.solver.getModelStatus().name == "kOptimal":
            times.append(perf_counter() - started)
    return len(programme.sets) + 1, min(times, default=None)


def main(folder, seeds, limit):
    cases = {name: (claim, [folder / f"{name}.pd"]) for name, claim in FILES.items()} | TYPED
    entrolab.check(*cases["Markov chain"][:1], given=cases["Markov chain"][1])  # imports, compiles
    print("| Problem | Variables | Steps | Median | Slowest | Shell | Columns | HiGHS | Ratio |")
    for name, (claim, given) in cases.items():
        runs = [timed(entrolab.check, claim, given=given, seed=seed) for seed in range(seeds)]
        assert all(answer.verdict == "proved" for answer, _ in runs)
        first, seconds = runs[0][0], [run[1] for run in runs]
        steps = sum(term["kind"] in ("Shannon", "independence") for term in first.proofs[0])
        cells = [name, len(first.variables), steps, f"{median(seconds):.2f}", f"{max(seconds):.2f}"]
        cells.append(f"{from_the_shell(claim, given):.1f}")
        columns, peer = whole_programme(claim, given, limit) if limit else (None, None)
        if columns is None:
            cells += [f"over {MOST_COLUMNS:,}", "not run", ""]
        else:
            over = "over " if peer is None else ""
            ratio = (peer or limit) / median(seconds)
            cells += [f"{columns:,}", f"{over}{peer or limit:.2f}", f"{over}{ratio:.1f}"]
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    for name, rates in CORNERS.items():
        answer, seconds = timed(entrolab.bound, folder / f"{name}.pd", tradeoff=rates)
        points = (f"({', '.join(c['point'])}){' tight' * c['tight']}" for c in answer.corners)
        print(f"{name}: {', '.join(points)}, in {seconds:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=9)
    parser.add_argument("--limit", type=float, default=60.0, help="seconds for HiGHS; 0 skips it")
    main(**vars(parser.parse_args()))
