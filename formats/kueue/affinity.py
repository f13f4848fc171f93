"""Node affinity as a `where`, and Kubernetes' taints and tolerations as rota's."""

from collections.abc import Callable
from typing import Literal, Self

from pydantic import Field, model_validator

from ...events.errors import Invalid
from ...events.expressions import among, joined
from ...events.taints import EVERY
from ...events.values import Key, Text
from .objects import Part

Effect = Literal["NoSchedule", "NoExecute", "PreferNoSchedule"]
Renaming = Callable[[str], str]  # of a label
_NAMES_OF_A_NODE = ("kubernetes.io/hostname", "metadata.name")


def node_label(key: str) -> str:
    return "node" if key in _NAMES_OF_A_NODE else key


class Taint(Part):
    key: Key
    value: Text = ""
    effect: Effect = "NoSchedule"


class Toleration(Part):
    key: str = ""
    operator: Literal["Equal", "Exists", ""] = "Equal"
    value: Text = ""
    effect: Effect | Literal[""] = ""


def taints_of(taints: list[Taint]) -> list[str]:
    """As in Kueue, a mere preference keeps nothing off."""
    binding = (taint for taint in taints if taint.effect != "PreferNoSchedule")
    return list(dict.fromkeys(f"{taint.key}={taint.value}".removesuffix("=") for taint in binding))


def tolerations_of(tolerations: list[Toleration]) -> list[str]:
    """rota's have no effect, so one that is for every NoExecute taint alone would say too much."""
    texts = (
        each.key or EVERY if each.operator == "Exists" else f"{each.key}={each.value}"
        for each in tolerations
        if each.effect != "PreferNoSchedule" and (each.key or each.effect != "NoExecute")
    )
    return list(dict.fromkeys(texts))


class NodeRequirement(Part):
    key: Key
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]
    values: list[Text] = Field(default=[])

    @model_validator(mode="after")
    def _has_its_values(self) -> Self:
        if self.operator in ("In", "NotIn") and not self.values:
            raise Invalid(f"{self.operator} needs values")
        if self.operator in ("Gt", "Lt") and not (
            len(self.values) == 1 and self.values[0].removeprefix("-").isdecimal()
        ):
            raise Invalid(f"{self.operator} needs one whole number as its values")
        return self

    def text(self, label: Renaming) -> str:
        key = label(self.key)
        if self.operator in ("In", "NotIn"):
            return among(key, self.values, negated=self.operator == "NotIn")
        if self.operator in ("Gt", "Lt"):
            return f"{key} {'>' if self.operator == 'Gt' else '<'} {self.values[0]}"
        return key if self.operator == "Exists" else f"!{key}"


class NodeTerm(Part):
    match_expressions: list[NodeRequirement] = Field(default=[])
    match_fields: list[NodeRequirement] = Field(default=[])

    def text(self, label: Renaming) -> str:
        requirements = self.match_expressions + self.match_fields
        return joined("and", (each.text(label) for each in requirements))


class NodeTerms(Part):
    node_selector_terms: list[NodeTerm] = Field(default=[])


class NodeAffinity(Part):
    required_during_scheduling_ignored_during_execution: NodeTerms | None = None


class Affinity(Part):
    node_affinity: NodeAffinity = Field(default_factory=NodeAffinity)

    def where(self, label: Renaming) -> str:
        required = self.node_affinity.required_during_scheduling_ignored_during_execution
        terms = required.node_selector_terms if required else []
        return joined("or", (term.text(label) for term in terms))
