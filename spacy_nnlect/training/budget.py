"""The clock behind `--minutes`."""

import math
import time

# Until a checkpoint has been timed, this share of the budget is kept for the last one.
_FIRST_RESERVE = 0.1
_SAFETY_FACTOR = 2.0
# The first steps are slow, and must not hurry a run that has time to spare.
_HEAD_START = 0.02
_TRAINING_PER_CHECKPOINT = 8


class TimeBudget:
    """Counts from its creation, so reading the data is part of the budget."""

    def __init__(self, minutes: float | None) -> None:
        if minutes is not None and not 0 < minutes < math.inf:
            raise ValueError(f"--minutes must be a number above 0, not {minutes}.")
        self._is_limited = minutes is not None
        seconds = 60 * (minutes or 0)
        self._started = self._last_checkpoint = time.monotonic()
        self._deadline = self._started + seconds
        self._reserve = _FIRST_RESERVE * seconds
        self._checkpoint_seconds = 0.0

    def start(self) -> None:
        self._started = self._last_checkpoint = time.monotonic()

    def is_spent(self) -> bool:
        return self._is_limited and time.monotonic() >= self._deadline - self._reserve

    def share_used(self) -> float:
        """How much of the time for updates has passed; none if there is no limit."""
        if not self._is_limited:
            return 0.0
        available = self._deadline - self._reserve - self._started
        used = (time.monotonic() - self._started) / available if available > 0 else math.inf
        return (used - _HEAD_START) / (1 - _HEAD_START)

    def can_afford_checkpoint(self) -> bool:
        """In a short run, evaluations must not eat the time for training."""
        if not self._is_limited:
            return True
        now = time.monotonic()
        is_due = now - self._last_checkpoint >= _TRAINING_PER_CHECKPOINT * self._checkpoint_seconds
        return is_due and now + 2 * self._reserve < self._deadline

    def record_checkpoint(self, seconds: float) -> None:
        self._last_checkpoint = time.monotonic()
        self._checkpoint_seconds = seconds
        self._reserve = _SAFETY_FACTOR * seconds
