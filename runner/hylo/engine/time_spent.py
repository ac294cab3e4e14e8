"""Where the time of some blocks went. Runtimes import this, so it needs only the standard library."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(slots=True)
class TimeSpent:
    """In seconds, with the steps of single episodes that were not drawn (`plain`), and those that were."""

    policy: float = 0.0  # for which the simulator stood waiting
    resets: float = 0.0
    plain: float = 0.0
    plain_steps: float = 0
    drawn: float = 0.0
    drawn_steps: float = 0

    def stepped(self, seconds: float, steps: int, drawn: bool) -> None:
        if drawn:
            self.drawn += seconds
            self.drawn_steps += steps
        else:
            self.plain += seconds
            self.plain_steps += steps

    def numbers(self) -> list[float]:
        return [getattr(self, name) for name in self.__slots__]

    def add(self, numbers: Sequence[float]) -> None:
        for name, more in zip(self.__slots__, numbers, strict=False):
            setattr(self, name, getattr(self, name) + more)

    def shares(self) -> dict[str, float]:
        """Drawing is what a drawn step takes beyond a plain one. Without plain steps, nothing tells it."""
        simulator = self.resets + self.plain + self.drawn
        if self.drawn_steps and not self.plain_steps:
            parts = {"policy": self.policy, "physics and drawing": simulator}
        else:
            drawing = max(self.drawn - self.drawn_steps * self.plain / (self.plain_steps or 1), 0.0)
            parts = {"policy": self.policy, "physics": simulator - drawing, "drawing": drawing}
        return {part: seconds / (self.policy + simulator) for part, seconds in parts.items() if seconds}
