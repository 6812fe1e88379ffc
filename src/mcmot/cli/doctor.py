"""`mcmot doctor`."""

from typing import Annotated

from typer import Argument, Exit

import mcmot


def command(
    storage: Annotated[
        list[str] | None, Argument(metavar="[URI]...", help="Footage or stores to try to reach.")
    ] = None,
) -> None:
    """Show the device, the runtime, the versions and the model cache, and try some storage."""
    findings = mcmot.doctor(storage or ())
    for finding in findings:
        print(f"{'ok' if finding.is_fine else 'FAULT':<7}{finding.topic:<10}{finding.text}")
    if not all(finding.is_fine for finding in findings):
        raise Exit(2)
