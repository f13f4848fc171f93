"""`config.apply` and `config.delete`. Each takes effect whole, or not at all."""

from collections import Counter

from pydantic_core import to_json

from ...events import limits, requests
from ...events.errors import Refused
from ...events.facts import ConfigApplied, ConfigDeleted
from ...events.manifests import ROOT, AnyManifest, Flavor, LocalQueue, Queue, identity
from ...events.subjects import RESERVED_NAMESPACES
from ...events.windows import Window
from ...projections.cluster.config import Config
from ...projections.cluster.state import Cluster
from .caller import Caller, Unchanged
from .config_checks import Columns, check_quota, check_tree, quota_columns
from .config_warnings import warnings
from .effort import Effort
from .windows import check_windows


def _check_request(
    config: Config, effort: Effort, caller: Caller, manifests: list[AnyManifest]
) -> None:
    if not caller.is_admin:
        raise Refused("Forbidden", "only an admin may change the config")
    effort.spend(4 * len(config.queues) + len(config.manifests) // 4)  # any change builds it anew
    for (kind, name), count in Counter(map(identity, manifests)).items():
        if count > 1:
            raise Refused("BadConfig", f"{kind} {name} is given {count} times".replace("  ", " "))


def _check_manifest(manifest: AnyManifest) -> None:
    if isinstance(manifest, LocalQueue) and manifest.namespace in RESERVED_NAMESPACES:
        raise Refused("BadConfig", f"no workload can be in the namespace {manifest.namespace}")
    size = len(to_json(manifest.labels)) if isinstance(manifest, Flavor) else 0
    if size > limits.FLAVOR_LABEL_BYTES:
        raise Refused(
            "TooLarge",
            f"the labels of the flavor {identity(manifest)[1]} take {size} bytes; the limit is "
            f"{limits.FLAVOR_LABEL_BYTES}",
        )


def _bears_on_queues(manifests: list[AnyManifest]) -> bool:
    return any(isinstance(manifest, Queue | Flavor | Window) for manifest in manifests)


def _check_outline(manifests: list[AnyManifest], effort: Effort) -> Columns:
    """What can be judged without building the config, which costs far more."""
    queues = {manifest.name: manifest for manifest in manifests if isinstance(manifest, Queue)}
    if len(queues) > limits.QUEUES:
        raise Refused("TooLarge", f"that makes {len(queues)} queues; the limit is {limits.QUEUES}")
    check_tree(queues)
    columns = quota_columns(queues)
    effort.steps += len(queues.keys() | {ROOT}) * sum(map(len, columns.values()))
    return columns


def apply(
    state: Cluster,
    caller: Caller,
    ask: requests.Apply,
    effort: Effort | None = None,
    now_ms: int | None = None,
) -> ConfigApplied:
    effort, now_ms = effort or Effort(), now_ms or state.time_ms
    _check_request(state.config, effort, caller, ask.manifests)
    before = state.config.manifests
    changed = [
        manifest
        for manifest in ask.manifests
        if identity(manifest) not in before or before[identity(manifest)].wire() != manifest.wire()
    ]
    if not changed:
        raise Unchanged("NoChange", "the config is like that already")
    for manifest in changed:
        _check_manifest(manifest)
    if not _bears_on_queues(changed):
        return ConfigApplied(manifests=changed)
    columns = _check_outline([*before.values(), *changed], effort)
    config = state.config.applied(changed)
    check_quota(config, columns)
    check_windows(config, now_ms)
    return ConfigApplied(manifests=changed, warnings=warnings(state, config, changed, now_ms))


def delete(
    state: Cluster, caller: Caller, ask: requests.Delete, effort: Effort, now_ms: int
) -> ConfigDeleted:
    _check_request(state.config, effort, caller, ask.manifests)
    before = state.config.manifests
    gone = set(map(identity, ask.manifests))
    if ("Queue", ROOT) in gone:
        raise Refused("BadConfig", "root always exists; apply it anew to reset it")
    for kind, name in sorted(gone - before.keys()):
        if not (kind == "Node" and name in state.lost_nodes):
            raise Refused("NotFound", f"there is no {kind} {name}".strip())
    if not gone:
        raise Unchanged("NoChange", "nothing was named")
    if _bears_on_queues(ask.manifests):
        left = [manifest for key, manifest in before.items() if key not in gone]
        columns = _check_outline(left, effort)
        config = state.config.deleted(ask.manifests)
        check_quota(config, columns)
        check_windows(config, now_ms)
    return ConfigDeleted(manifests=ask.manifests)
