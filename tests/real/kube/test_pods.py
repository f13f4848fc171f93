"""Plain Pods."""

import pytest

from rota.services.kube.api import Rejected
from rota.services.kube.objects import Pod
from tests.real.kube.user import until

GATE = {"name": "kueue.x-k8s.io/admission"}


async def ungated(kube, name):
    async def once_it_is():
        pod = await kube.get(name, Pod)
        return GATE not in pod["spec"].get("schedulingGates", ()) and pod

    return await until(once_it_is)


async def test_a_pod_is_gated_until_it_is_admitted_and_keeps_its_other_gates(kube):
    name = "p." + "x" * 251
    await kube.create_pod(name, cpu=3, schedulingGates=[{"name": "mine"}, GATE])
    first = await ungated(kube, name)
    assert first["spec"]["schedulingGates"] == [{"name": "mine"}]
    assert first["spec"]["nodeSelector"] == {"pool": "spot"}

    assert (await kube.create_pod("second", cpu=3))["spec"]["schedulingGates"] == [GATE]
    await kube.event("second", "Quota")
    with pytest.raises(Rejected, match="rota lifts this gate"):
        await kube.patch("second", Pod, spec={"schedulingGates": []})
    await kube.set_phase([first], "Succeeded")
    await kube.workload(name, phase="Succeeded")
    await kube.set_phase([await ungated(kube, "second")], "Failed")
    await kube.workload("second", phase="Failed")


async def test_a_preempted_pod_is_deleted_even_if_it_has_lost_its_label(kube):
    await kube.rota.apply([{"kind": "PriorityClass", "name": "urgent", "value": 10}])
    await kube.create_pod("low", cpu=4)
    pods = await kube.run([await ungated(kube, "low")])
    await kube.patch("low", Pod, metadata={"labels": None})
    await kube.create("high", labels={"kueue.x-k8s.io/priority-class": "urgent"})
    await kube.told_to_stop(pods)
    await kube.settle()
    await kube.workload("high", phase="Pending")
    await kube.let_stop(pods)
    await kube.pods("high", 1)
    await kube.workload("low", phase="Cancelled", preempted=1)
