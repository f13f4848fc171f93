"""What an agent says of its node, again and again."""

from typing import Self

from pydantic import Field, model_validator
from pydantic_core import from_json, to_json

from . import limits
from .errors import Invalid
from .manifests import DEFAULT, check_gpus
from .models import Model
from .values import (
    Count,
    FailFastList,
    Labels,
    Name,
    PositiveDuration,
    Resources,
    ShortText,
    Taints,
)

HEARTBEAT_TYPE = "rota.node.heartbeat"
# These travel as attributes of the CloudEvent, which a queue manager that lacks them passes over.
# In `data`, it would refuse the heartbeat and lose the node.
_EXTENSIONS = ("holder", "succeeds", "term", "timeout", "withdrawn")

# Labels by which an agent tells what it can do. A node's status shows them apart from the rest.
CONTAINERS_LABEL = "rota/containers"  # "true", for a pod with an image to select
IMAGE_FILES_LABEL = "rota/image-files"  # the same, where the image is a path
ENGINE_LABEL = "rota/engine"
MEMORY_LABEL = "rota/memory-limit"
ABILITY_LABELS = (CONTAINERS_LABEL, IMAGE_FILES_LABEL, ENGINE_LABEL, MEMORY_LABEL)


class Heartbeat(Model):
    """The node's name comes from the subject."""

    flavor: Name = DEFAULT
    labels: Labels = Field(default={})
    taints: Taints = Field(default=[])  # in `data`: better no node than one without its taints
    resources: Resources
    failed_gpus: FailFastList[Count] = Field(
        default=[],
        max_length=limits.GPUS_PER_NODE,
        description="Devices, counted in `resources`, that take no pods.",
    )
    address: ShortText | None = Field(default=None, description="Where a gang's pods reach it.")
    pods: FailFastList[Count] = Field(default=[])
    holder: ShortText | None = Field(default=None, description="Tells namesakes apart.")
    succeeds: ShortText | None = Field(default=None, description="A holder that is surely gone.")
    term: ShortText | None = Field(default=None, description="New after each pause.")
    timeout_ms: PositiveDuration | None = Field(default=None, description="That it pauses by.")
    withdrawn: ShortText | None = Field(default=None, description="Why it takes no pods.")

    @model_validator(mode="after")
    def _whole_devices(self) -> Self:
        check_gpus(self.resources)
        return self


def encode_heartbeat(heartbeat: Heartbeat, node: str, id: str) -> bytes:
    envelope = {"specversion": "1.0", "id": id, "source": f"rota/agent/{node}"}
    data = heartbeat.wire()
    extensions = {key: value for key in _EXTENSIONS if (value := data.pop(key, None))}
    return to_json(envelope | extensions | {"type": HEARTBEAT_TYPE, "data": data})


def read_heartbeat(body: bytes) -> Heartbeat:
    if len(body) > limits.MESSAGE_BYTES:
        raise Invalid(f"the heartbeat has {len(body)} bytes; the limit is {limits.MESSAGE_BYTES}")
    try:
        event = from_json(body)
    except ValueError as error:
        raise Invalid(f"the heartbeat is not JSON: {error}") from None
    data = event.get("data") if isinstance(event, dict) else None
    if isinstance(data, dict):
        data |= {key: event[key] for key in _EXTENSIONS if key in event}
    return Heartbeat.parse(data)
