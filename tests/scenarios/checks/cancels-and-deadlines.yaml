about: A workload in its checks ends at once, since it has nothing to stop.
steps:
  - nodes: [{name: n, resources: {cpu: 4}}]
  - apply: [{kind: Queue, name: default, checks: [data]}]
  - submit:
      - {name: one, stopsAfter: 20s}
      - {name: many, array: {indexes: 0-1}, stopsAfter: 20s}
      - {name: due, deadline: 10m, timeLimit: 6m}
      - {name: next, after: [{name: one, state: started}]}
  - check: [{name: many, check: data, answer: ready}]
    refused: true
  - check: [{name: many.0, check: data, answer: ready}]
  - cancel: [one, many]
  - expect:
      workloads:
        one: {phase: Cancelled, attempt: 0}
        next: {phase: Cancelled, reason: Dependency}
        many.0: {phase: Stopping}
        many.1: {phase: Cancelled}
  - wait: 4m
  - expect:
      workloads:
        due: {phase: Failed, reason: Deadline}
      nodes:
        n: {used: {cpu: 0}}
