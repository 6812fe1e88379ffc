"""Which of a store's checks a job may rely on, and which it makes again."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from mcmot.adaptation.start import published_start
from mcmot.store.checks import CameraCheck, Choice, read_checks
from mcmot.store.folder import Store


@dataclass(frozen=True)
class KnownChecks:
    standing: Sequence[CameraCheck] = ()  # oldest first
    next_number: int = 0

    @cached_property
    def choices(self) -> dict[str, Choice]:
        """By fingerprint."""
        return {fingerprint: check.choice for check in self.standing for fingerprint in check.fingerprints}


def known_checks(store: Store, request: str, fingerprints: Collection[str]) -> KnownChecks:
    """A check is made again if it failed, has lost its student, or lacked a start that can now be had."""
    checks = [check for check in read_checks(store).values() if check.request == request] if request else []
    if not checks:
        return KnownChecks()
    students = {"", *store.files("detectors")}
    standing = [check for check in checks if check.reason != "failed" and check.choice.student in students]
    reasons = {fingerprint: check.reason for check in standing for fingerprint in check.fingerprints}
    if "no start" in map(reasons.get, fingerprints) and published_start() is not None:
        standing = [check for check in standing if check.reason != "no start"]
    return KnownChecks(standing, checks[-1].number + 1)
