"""How far a run has come, and the learning rate that follows from it."""

from dataclasses import dataclass

_WARM_UP = 0.03
_MIN_PATIENT_STEPS = 200


@dataclass
class Schedule:
    """A run ends at its last step or when its time is up, whichever comes first."""

    total_steps: int
    patience: int
    decays: bool
    step: int = 0
    progress: float = 0.0
    best_step: int = 0
    checks_since_best: int = 0
    # Once validation stops improving: the step at which the rate reaches zero, and its slope.
    cool_down: tuple[int, float] | None = None

    @property
    def finished(self) -> bool:
        return self.progress >= 1 or (self.cool_down is not None and self.step >= self.cool_down[0])

    def advance(self, share_of_time: float) -> None:
        self.step += 1
        self.progress = max(self.progress, self.step / self.total_steps, share_of_time)

    def rate_factor(self) -> float:
        factor = 1.0
        if self.decays:
            factor = min((self.progress + 1 / self.total_steps) / _WARM_UP, 1 - self.progress)
        if self.cool_down:
            end, slope = self.cool_down
            factor = min(factor, slope * (end - self.step))
        return factor

    def record_check(self, *, improved: bool) -> None:
        """A run often stalls only because its rate is high, so stopping takes as long again."""
        if improved:
            self.best_step, self.checks_since_best = self.step, 0
            return
        self.checks_since_best += 1
        stalled = 0 < self.patience <= self.checks_since_best
        if stalled and not self.cool_down and self.step - self.best_step >= _MIN_PATIENT_STEPS:
            self.cool_down = 2 * self.step, self.rate_factor() / self.step
