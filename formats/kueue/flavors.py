"""ResourceFlavors as Flavors, and what an admin should know of how they will behave."""

from ...events.manifests import DEFAULT, AnyManifest, parse_manifest
from ...events.taints import untolerated
from .affinity import taints_of, tolerations_of
from .config_objects import ClusterQueue, Cohort, ResourceFlavor
from .objects import Found
from .quotas import own_quota, resources_by_flavor


def convert_flavors(
    flavors: list[Found[ResourceFlavor]],
    users: list[Found[ClusterQueue | Cohort]],
    *,
    on_nodes: bool,
) -> list[AnyManifest]:
    manifests = {flavor.name: _flavor(flavor, on_nodes) for flavor in flavors}
    for user in users:
        used = resources_by_flavor([own_quota(user, "guarantee")])
        for name in used:
            if name not in manifests and not on_nodes:
                user.note((), f"no file defines its flavor {name}: one with no labels is written")
                data = {"kind": "Flavor", "name": name, "placement": "external"}
                manifests[name] = user.become(parse_manifest, data)
        _warn(user, {resource for names in used.values() for resource in names}, on_nodes)
    return list(manifests.values())


def _flavor(found: Found[ResourceFlavor], on_nodes: bool) -> AnyManifest:
    spec = found.body.spec
    labels, tolerations = spec.node_labels, tolerations_of(spec.tolerations)
    # Kueue gives each pod the flavor's own tolerations, so those taints keep nothing off.
    taints = untolerated(taints_of(spec.node_taints), tolerations)
    data = {"kind": "Flavor", "name": found.name, "taints": taints or None}
    if on_nodes:
        if labels:
            hint = f"; start the agents of those nodes with --flavor {found.name}"
            found.leave_out(("spec", "nodeLabels"), hint)
        return found.become(parse_manifest, data | {"placement": "nodes"})
    if found.name == DEFAULT:
        found.note((), "nodes that name no flavor have this one too; rename it, or use --on-nodes")
    for_pods = {"labels": labels or None, "tolerations": tolerations or None}
    return found.become(parse_manifest, {**data, "placement": "external", **for_pods})


def _warn(user: Found[ClusterQueue | Cohort], resources: set[str], on_nodes: bool) -> None:
    path = ("spec", "resourceGroups")
    if "pods" in resources:
        user.note(path, "the quota of pods counts only pods whose resources include `pods: 1`")
    if not on_nodes:
        return
    if len(user.body.spec.resource_groups) > 1:
        user.note(path, "on nodes, a pod takes all its resources from one flavor, not one a group")
    for resource in sorted(resources):
        if resource.endswith("/gpu"):
            user.note(path, f"agents offer `gpu`; rename {resource}, or give them --resource")
