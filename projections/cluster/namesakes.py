"""The live workloads that each user has under each name, for `singleton`."""

from bisect import bisect_left, insort
from collections.abc import Iterable

from .workloads import Workload

Key = tuple[str, str]


def name_of(workload: Workload) -> Key:
    """No two live workloads have one `name`, so sbatch keeps a job's own in a label."""
    spec = workload.spec
    shared = spec.singleton or (spec.labels or {}).get("job-name")
    return workload.tenant.user, shared or spec.subject.partition("/")[2]


class Namesakes:
    def __init__(self, workloads: Iterable[Workload]) -> None:
        self._ids: dict[Key, list[int]] = {}
        self._filed: dict[int, Key] = {}
        for workload in workloads:
            self.file(workload, live=True)

    def file(self, workload: Workload, live: bool) -> None:
        id = workload.id
        if live and id not in self._filed:
            key = self._filed[id] = name_of(workload)
            insort(self._ids.setdefault(key, []), id)
        elif not live and id in self._filed:
            ids = self._ids[key := self._filed.pop(id)]
            del ids[bisect_left(ids, id)]
            if not ids:
                del self._ids[key]

    def just_before(self, id: int) -> int | None:
        ids = self._ids[self._filed[id]]
        at = bisect_left(ids, id)
        return ids[at - 1] if at else None
