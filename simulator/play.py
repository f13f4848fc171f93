"""Playing a scenario on a stage."""

from ..events import facts
from ..events.commits import Commit
from ..events.errors import RotaError
from ..events.models import Path, Problem
from ..projections.cluster.state import Cluster
from .expectations import Mismatch, mismatches
from .invariants import Invariants
from .scenario import Scenario, Step, errand_for
from .stage import Stage
from .stand_ins import Errand
from .window_times import dated


class Failed(RotaError):
    """A scenario did not go as it says. Each line names a place, a step and what was found."""

    def __init__(self, lines: list[str]) -> None:
        super().__init__("; ".join(lines))
        self.lines = lines


class Play:
    def __init__(self, scenario: Scenario, stage: Stage) -> None:
        self._scenario, self._stage = scenario, stage
        self.admitted: list[str] = []
        """Since the last `expect`."""
        self._rejections: dict[str, facts.Rejected] = {}
        stage.observers += [Invariants().check, self._observe]

    def _observe(self, state: Cluster, commit: Commit) -> None:
        for fact in commit.facts:
            if isinstance(fact, facts.Admitted) and self.admitted[-1:] != [fact.subject]:
                self.admitted.append(fact.subject)
            elif isinstance(fact, facts.Rejected) and fact.asker:
                self._rejections[fact.asker.request_id or ""] = fact

    async def to_the_end(self) -> None:
        for index in range(len(self._scenario.steps)):
            await self.step(index)

    async def step(self, index: int) -> None:
        step, stage = self._scenario.steps[index], self._stage
        if step.expect:
            found = mismatches(step.expect, stage.state, stage.now_ms, self.admitted)
            wrong = [Mismatch(("expect", *path), cause) for path, cause in found]
            self.admitted = []
        elif errands := self._scenario.errands[index]:
            wrong = await self._ask(step, errands)
        else:
            wrong = await self._act(step)
        if wrong:
            raise Failed([self._line(index, *mismatch) for mismatch in wrong])

    def _line(self, index: int, path: Path, cause: str) -> str:
        place = self._scenario.document.place(("steps", index, *path))
        return f"{place}: step {index + 1}: {Problem(path[1:], cause)}"

    async def _ask(self, step: Step, errands: list[Errand]) -> list[Mismatch]:
        if step.apply:
            manifests = [dated(each, self._stage.now_ms) for each in step.apply]
            errands = [errand_for("config.apply", {"manifests": manifests})]
        events = self._stage.events(errands)
        await self._stage.send(events)
        await self._stage.settle()
        answers = [(event["type"], self._rejections.get(event["id"])) for event in events]
        if step.refused:
            return [
                Mismatch((), f"expected {t} to be refused, and it was accepted")
                for t, no in answers
                if not no
            ]
        return [
            Mismatch((), f"{t} was refused ({no.reason}): {no.message}") for t, no in answers if no
        ]

    async def _act(self, step: Step) -> list[Mismatch]:
        stage = self._stage
        if step.nodes:
            await stage.join({n: b for entry in step.nodes for n, b in entry.heartbeats().items()})
        elif step.lose:
            if unknown := [name for name in step.lose if name not in stage.state.nodes]:
                return [Mismatch(("lose",), f"there is no live node {unknown[0]}")]
            await stage.lose(step.lose)
        elif step.wait_ms is not None:
            await stage.wait_until(stage.now_ms + step.wait_ms)
        elif step.restart_ms is not None:
            await stage.restart(step.restart_ms)
        await stage.settle()
        return []
