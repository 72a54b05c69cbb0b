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

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        outcome = "verified: the witness gives what result.json claims" if self.ok else "FAILED"
        return f"{aligned(self.findings)}\n{outcome}"
