"""Checks an Ingleton score or index."""

from pathlib import Path

from flint import ctx

from entrolab.checkers import balls
from entrolab.checkers.balls import Entropies, mutual
from entrolab.checkers.verdict import Claims, Refuted, Verdict

_FIRST_SHARE = {"paper": 1.0, "symmetric": 0.5}  # of each move, to the first of its two places


@ctx.workprec(balls.PRECISION)
def check(folder: Path, claims: Claims) -> Verdict:
    """Encloses the score Ing/g(abcd) or the index −Ing/‖g‖ of the witness's transformed vector g.

    The transform keeps Ing, and applies only where Ing < 0.
    """
    g = balls.checked_entropies(folder, claims, 4)
    violation, kind = -balls.ingleton(g), "entropic"
    if claims["transform"] != "none":
        if not violation > 0:
            raise Refuted("the witness obeys Ingleton, so the transform does not apply")
        g = _transformed(g, _FIRST_SHARE[claims["transform"]])
        kind = "almost entropic"
    balls.require_all("transformed_vector", claims, g.values())
    value = {"score": -violation / g["abcd"], "index": violation / balls.norm(list(g.values()))}
    objective = claims["objective"]
    label = f"Ingleton {objective}"
    checked = ["objective", "transform", "transformed_vector"]
    return balls.enclosed(label, claims["value"], value[objective], {"point": kind}, checked)


def _transformed(h: Entropies, share: float) -> Entropies:
    """Remove what is private to each variable, then trade one rank function for another."""
    private = {v: h["abcd"] - h["abcd".replace(v, "")] for v in "abcd"}
    first, second = mutual(h, "c", "d"), mutual(h, "a", "b", "cd")

    def rank(most: int, subset: str, loops: str = "") -> int:
        """In the uniform matroid of rank ``most`` on the variables that are not ``loops``."""
        return min(most, len(set(subset) - set(loops)))

    return {
        s: h[s]
        - sum(private[v] for v in s)
        + first * (share * rank(1, s, "c") + (1 - share) * rank(1, s, "d") - rank(1, s))
        + second * (share * rank(2, s, "b") + (1 - share) * rank(2, s, "a") - rank(3, s))
        for s in h
    }
