"""How far training has come, and the learning rate that follows from it."""

from dataclasses import dataclass, field

from fincount.training.recipes import Schedule

_WARM_UP, _WARM_UP_STEPS = 0.04, 300
_COOL_DOWN = 0.4
_HALVE_AFTER_CHECKS = 10
_HALVED_BY = (0.6, 0.7, 0.8, 0.9)
_RESTART_AFTER_CHECKS = 32


@dataclass
class TrainingState:
    """`done` is the share of the schedule, in steps or in time, whichever is further on.

    `log` has rows of the step, the mean loss since the row before, and any validation error.
    """

    step: int = 0
    done: float = 0.0
    least_error: float | None = None
    stalled_checks: int = 0
    halvings: int = 0
    restarts: int = 0
    loss_sum: float = 0.0
    log: list[tuple[int, float, float | None]] = field(default_factory=list)

    def write_down(self, validation_error: float | None) -> None:
        steps = self.step - (self.log[-1][0] if self.log else 0)
        self.log.append((self.step, self.loss_sum / steps, validation_error))
        self.loss_sum = 0.0

    def log_csv(self) -> str:
        rows = (f"{n},{loss:.4f},{'' if e is None else f'{e:.4f}'}\n" for n, loss, e in self.log)
        return "step,loss,validation_error\n" + "".join(rows)

    def learning_rate(self, schedule: Schedule) -> float:
        match schedule.shape:
            case "trapezoid":
                warmth = max(self.done / _WARM_UP, (self.step + 1) / _WARM_UP_STEPS)
                factor = min(1.0, warmth, 0.01 + (1 - self.done) / _COOL_DOWN)
            case "drop":
                factor = 1.0 if self.done < 2 / 3 else 0.1
            case "plateau":
                # A run that is cut short never stalls, and would end with its steps still large.
                due = sum(self.done >= share for share in _HALVED_BY)
                factor = 0.9**self.restarts * 0.5 ** max(self.halvings, due)
            case "constant":
                factor = 1.0
        return schedule.learning_rate * factor

    def record(self, error: float) -> bool:
        """Note a validation error. True if it is the best so far."""
        if self.least_error is None or error < self.least_error:
            self.least_error, self.stalled_checks = error, 0
            return True
        self.stalled_checks += 1
        self.halvings += self.stalled_checks % _HALVE_AFTER_CHECKS == 0
        return False

    def restart_if_stalled(self, schedule: Schedule) -> bool:
        """Konovalov section II-C. True if training should go back to its best weights."""
        if schedule.shape != "plateau" or self.stalled_checks < _RESTART_AFTER_CHECKS:
            return False
        if self.restarts == schedule.restarts:
            self.done = 1.0
        self.restarts, self.halvings, self.stalled_checks = self.restarts + 1, 0, 0
        return True
