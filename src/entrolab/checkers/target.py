"""Checks a distance to a target, and any claim that the target's ray is entropic."""

from fractions import Fraction
from pathlib import Path

import numpy as np
from flint import arb, ctx, fmpz

from entrolab.checkers import balls
from entrolab.checkers.verdict import Claims, Refuted, Verdict
from entrolab.information.vectors import Array

_ROUNDING = 1e-11  # of the target's largest entry; the search lists broken inequalities in floats
_MOST_WEIGHT = 2**32  # so that factoring stays quick


@ctx.workprec(balls.PRECISION)
def check(folder: Path, claims: Claims) -> Verdict:
    """Encloses the distance ‖h − c·t‖/‖c·t‖, where c·t is the witness's h projected on the target.

    Claims that the target is entropic, or breaks a Shannon inequality, are checked exactly.
    """
    target = [Fraction(entry) for entry in claims["target_exact"]]
    if [float(entry) for entry in target] != claims["target"]:
        raise Refuted("target and target_exact differ")
    n = len(target).bit_length()
    h = list(balls.checked_entropies(folder, claims, n).values())
    t = [balls.ball(entry) for entry in target]
    scale = _dot(h, t) / _dot(t, t)
    balls.require("the scale", claims["scale"], scale, scale=balls.LONG_SUM * abs(float(scale)))
    residual = [a - scale * b for a, b in zip(h, t, strict=True)]
    distance = balls.norm(residual) / scale / balls.norm(t)

    findings = {"scale": balls.shown(scale)}
    if broken := _checked_broken(claims, target, n):
        findings["not entropic"] = f"the target has {broken[0]} < 0, in exact arithmetic"
    if claims["entropic"]:
        _check_entropic(folder, target, n)
        findings["entropic"] = "the integer weights give c·target, in exact arithmetic"
    checked = ["target", "target_exact", "scale", "entropic", "broken_inequalities"]
    return balls.enclosed("normalised distance", claims["value"], distance, findings, checked)


def _dot(left: list[arb], right: list[arb]) -> arb:
    return sum((a * b for a, b in zip(left, right, strict=True)), arb(0))


def _checked_broken(claims: Claims, target: list[Fraction], n: int) -> list[str]:
    """The elemental quantities that are claimed to be negative. They must be, and no others."""
    h = dict(zip(balls.subset_names(n), target, strict=True))
    unmatched = dict(claims["broken_inequalities"])
    rounding = _ROUNDING * max(target)
    broken = []
    for name, left, right, given in balls.elementals(n):
        true, claimed = balls.mutual(h, left, right, given), unmatched.pop(name, None)
        if claimed is None:
            if true < -rounding:
                raise Refuted(f"the target breaks {name} ≥ 0, which is not listed")
        elif true < 0 and abs(claimed - true) <= rounding:
            broken.append(name)
        else:
            raise Refuted(f"the target has {name} = {float(true):.12g}, not {claimed!r}")
    if unmatched:
        raise Refuted(f"{min(unmatched)!r} is not an elemental quantity")
    return broken


def _check_entropic(folder: Path, target: list[Fraction], n: int) -> None:
    weights, pmf = (balls.witness_array(folder, name, n) for name in ("weights", "pmf"))
    if weights.dtype.kind == "f" or weights.max() > _MOST_WEIGHT or weights.shape != pmf.shape:
        raise Refuted("weights are not small integers in the shape of pmf")
    differ = np.abs(weights / weights.sum() - pmf).max() > balls.PMF_ROUNDING
    if differ or not _on_ray(weights, target):
        raise Refuted("weights are not pmf, or their entropies are not exactly on the ray")


def _on_ray(weights: Array, target: list[Fraction]) -> bool:
    """N·H(S) = log(N^N / Π w^w). Logarithms of primes are independent, so compare each prime."""
    total, marginals = balls.marginal_weights(weights)
    occurring = {total}.union(*marginals.values())
    powers = {w: {int(p): e for p, e in fmpz(w).factor()} for w in occurring}
    for prime in set().union(*powers.values()):
        power = {w: factors.get(prime, 0) for w, factors in powers.items()}
        exponents = [
            sum(times * w * (power[total] - power[w]) for w, times in counts.items())
            for counts in marginals.values()
        ]
        multiple = sum(exponents) / sum(target)
        if exponents != [multiple * entry for entry in target]:
            return False
    return True
