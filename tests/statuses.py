"""All the status documents of a state, by kind."""

from rota.projections.cluster.status import local_queue_status
from rota.projections.cluster.window_status import node_status_at
from rota.services.foresight.documents import Documents


def status_documents(state):
    """Workloads come by id, queues depth first, and the others by name."""
    documents, config = Documents(state, state.time_ms), state.config
    workloads = state.workloads | state.arrays | state.ended
    queues = sorted(config.queues.values(), key=lambda queue: [q.name for q in queue.path[::-1]])
    local_queues, nodes = config.local_queues, state.lost_nodes | state.nodes
    return {
        "workloads": [documents.workload(workloads[id]) for id in sorted(workloads)],
        "queues": [documents.queue(queue) for queue in queues],
        "localqueues": [local_queue_status(state, local_queues[n]) for n in sorted(local_queues)],
        "nodes": [node_status_at(state, nodes[name], state.time_ms) for name in sorted(nodes)],
    }
