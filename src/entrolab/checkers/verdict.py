"""The outcome of a check."""

from dataclasses import dataclass

from entrolab.results.base import aligned


class Refuted(Exception):
    """The witness does not support a claim."""


@dataclass(frozen=True)
class Verdict:
    """True if the witness gives what result.json claims."""

    ok: bool
    findings: dict[str, str]
    low: float | None = None
    """With ``high``, an interval that contains the witness's value."""
    high: float | None = None
    claimed: bool = True
    """False if the run gives only an estimate, so that there was no value to check."""

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        outcome = "verified: the witness gives what result.json claims" if self.ok else "FAILED"
        outcome = outcome if self.claimed else "no value is claimed, so there is none to verify"
        return f"{aligned(self.findings)}\n{outcome}"
