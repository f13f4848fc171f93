"""One small request can ask for much work, so a message has only so much to spend."""

from ...events import limits
from ...events.errors import TOO_MANY_STEPS, Refused


class Effort:
    """In steps, each about the work of changing one workload. A plain request takes none."""

    __slots__ = ("steps",)

    def __init__(self) -> None:
        self.steps = 0

    def spend(self, steps: int) -> None:
        """The request that crosses the limit is still served, so any one alone always is."""
        if self.steps >= limits.STEPS_PER_MESSAGE:
            raise Refused(
                "TooLarge",
                f"{TOO_MANY_STEPS} take {self.steps} steps, and the limit is "
                f"{limits.STEPS_PER_MESSAGE}; send it again",
            )
        self.steps += steps
