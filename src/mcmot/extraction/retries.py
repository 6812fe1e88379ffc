"""The count of tries that outlives an actor. Its process imports nothing else, so it starts at once."""

from collections import Counter

MAX_ATTEMPTS = 3


class Retries:
    """Ray retries a task whose actor died without end, and does not tell the task."""

    def __init__(self) -> None:
        self._starts: Counter[str] = Counter()

    def may_start(self, step: str) -> bool:
        """False once a step has been begun `MAX_TRIES` times and never ended."""
        self._starts[step] += 1
        return self._starts[step] <= MAX_ATTEMPTS

    def ended(self, step: str) -> None:
        del self._starts[step]
