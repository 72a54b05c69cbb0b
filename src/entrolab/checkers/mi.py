"""An estimate of mutual information has no witness."""

from pathlib import Path

from entrolab.checkers.verdict import Claims, Refuted, Verdict


def check(folder: Path, claims: Claims) -> Verdict:
    """Only 0 ≤ low ≤ value ≤ high can be checked, so the verdict says that nothing is claimed."""
    if not 0 <= claims["low"] <= claims["value"] <= claims["high"]:
        raise Refuted("the interval does not contain the estimate")
    return Verdict(True, {"mi": "an estimate, not a bound"}, claimed=False)
