"""What each side says of the other. These marks are all the state that the frontend has."""

from ...formats.kueue.objects import KUEUE

GATE = f"{KUEUE}/admission"
# An object does not say who made it, so its workload's owner is this and the queue that it names.
OWNER_PREFIX = "kube."
PREFIX = "rota/"

# Annotations of a Job or Pod.
ADMISSION = "rota/admission"  # ID/ATTEMPT: the latest that it has used, or may no longer use
RESUMED = "rota/resumed"  # when; it goes once the template has been put back
ADDED = "rota/added"  # what that admission changed in the template
REPLACES = "rota/replaces"  # the id of a workload that is to make way for a new one
UNREADY = "rota/unready"  # how often its pods were not ready in time
NOT_BEFORE = "rota/not-before"  # the end of the pause after that

FINALIZER = "rota/report"  # keeps a Job that would delete itself, until its end is reported

# Labels of a workload.
CLUSTER = "rota/cluster"
KIND = "rota/kind"
NAME = "rota/name"
UID = "rota/uid"
PODS = "rota/pods"  # the selector of a Job that has its own
ASK = "rota/ask"  # a digest, which shows whether the object still asks for the same
