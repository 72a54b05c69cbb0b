"""An estimate of mutual information has no witness."""

from pathlib import Path
from typing import Any

from entrolab.checkers.verdict import Verdict


def check(folder: Path, claims: dict[str, Any]) -> Verdict:
    return Verdict(True, {"mi": "an estimate, not a bound"}, claimed=False)
