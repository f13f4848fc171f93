"""Kueue's config objects. One set of models reads both v1beta1 and v1beta2."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from ...events.errors import Invalid
from ...events.quantities import WHOLE, parse_quantity
from ...events.values import Key, Labels, Name, Priority
from .affinity import Taint, Toleration
from .objects import Object, Part

StopPolicy = Literal["None", "Hold", "HoldAndDrain"]
NameOrEmpty = Annotated[Name | None, BeforeValidator(lambda name: None if name == "" else name)]


class ResourceQuota(Part):
    name: Key
    nominal_quota: str
    borrowing_limit: str | None = None
    lending_limit: str | None = None

    @model_validator(mode="after")
    def _are_quantities(self) -> Self:
        for quantity in (self.nominal_quota, self.borrowing_limit, self.lending_limit):
            parse_quantity(self.name, quantity if quantity is not None else 0)
        return self


class FlavorQuotas(Part):
    name: Name
    resources: list[ResourceQuota]


class ResourceGroup(Part):
    covered_resources: list[Key] = Field(default=[])  # each flavor lists them again
    flavors: list[FlavorQuotas]


class FairSharing(Part):
    weight: Annotated[
        float, BeforeValidator(lambda quantity: parse_quantity("weight", quantity) / WHOLE)
    ] = 1


class QuotaSpec(Part):
    resource_groups: list[ResourceGroup] = Field(default=[])
    fair_sharing: FairSharing | None = None


class CohortSpec(QuotaSpec):
    parent_name: NameOrEmpty = None
    parent: NameOrEmpty = None  # v1alpha1


class Requirement(Part):
    key: str
    operator: str
    values: list[str] = Field(default=[])


class Selector(Part):
    match_labels: dict[str, str] = Field(default={})
    match_expressions: list[Requirement] = Field(default=[])


class Fungibility(Part):
    when_can_borrow: Literal["MayStopSearch", "Borrow", "TryNextFlavor"] = "MayStopSearch"
    when_can_preempt: Literal["MayStopSearch", "Preempt", "TryNextFlavor"] = "TryNextFlavor"


class BorrowWithinCohort(Part):
    policy: Literal["Never", "LowerPriority"] = "Never"
    max_priority_threshold: Priority | None = None


class Preemption(Part):
    within_cluster_queue: Literal["Never", "LowerPriority", "LowerOrNewerEqualPriority"] = "Never"
    reclaim_within_cohort: Literal["Never", "LowerPriority", "Any"] = "Never"
    borrow_within_cohort: BorrowWithinCohort = Field(default_factory=BorrowWithinCohort)


class CheckRule(Part):
    name: Name
    on_flavors: list[Name] = Field(default=[])


class CheckStrategy(Part):
    admission_checks: list[CheckRule] = Field(default=[])


class ClusterQueueSpec(QuotaSpec):
    admission_checks: list[Name] = Field(default=[])  # v1beta1
    admission_checks_strategy: CheckStrategy = Field(default_factory=CheckStrategy)
    cohort_name: NameOrEmpty = None
    cohort: NameOrEmpty = None  # v1beta1
    queueing_strategy: Literal["BestEffortFIFO", "StrictFIFO"] = "BestEffortFIFO"
    namespace_selector: Selector | None = None
    flavor_fungibility: Fungibility = Field(default_factory=Fungibility)
    preemption: Preemption = Field(default_factory=Preemption)
    stop_policy: StopPolicy = "None"


class LocalQueueSpec(Part):
    cluster_queue: Name
    stop_policy: StopPolicy = "None"


class FlavorSpec(Part):
    node_labels: Labels = Field(default={})
    node_taints: list[Taint] = Field(default=[])
    tolerations: list[Toleration] = Field(default=[])


class Cohort(Object):
    spec: CohortSpec = Field(default_factory=CohortSpec)


class ClusterQueue(Object):
    spec: ClusterQueueSpec = Field(default_factory=ClusterQueueSpec)

    @model_validator(mode="after")
    def _states_quota_as_now(self) -> Self:
        if "/v1alpha" in self.api_version:
            raise Invalid(f"{self.api_version[:60]} is too old: use v1beta1 or v1beta2")
        return self


class LocalQueue(Object):
    spec: LocalQueueSpec


class ResourceFlavor(Object):
    spec: FlavorSpec = Field(default_factory=FlavorSpec)


class PriorityClass(Object):
    value: Priority


class Configuration(Object):
    """The controller's own settings."""

    fair_sharing: dict[str, Any] | None = None

    @property
    def shares_fairly(self) -> bool:
        if self.fair_sharing is None:
            return False
        # v1beta1 has a switch; in v1beta2 the block itself is the switch.
        return bool(self.fair_sharing.get("enable", not self.api_version.endswith("v1beta1")))
