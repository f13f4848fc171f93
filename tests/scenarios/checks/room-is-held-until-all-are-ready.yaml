about: A gang holds its room until every check is ready, and its time limit starts only then.
steps:
  - nodes: [{name: n, resources: {cpu: 2}}]
  - apply:
      - {kind: Queue, name: root, checks: [{name: approval, timeout: 1d}]}
      - {kind: Queue, name: default, checks: [data]}
  - submit:
      - {name: first, resources: {cpu: 2}, timeLimit: 10m}
      - {name: second}
  - expect:
      admitted: []
      workloads:
        first: {phase: Pending, reason: Checks, attempt: 0, admittedAt: null, nodes: {n: 1}}
        second: {phase: Pending, reason: Nodes}
      queues:
        default: {used: {default: {cpu: 2}}, pendingCount: 2, runningCount: 0}
  - finish: [first]
  - check: [{name: first, check: data, answer: ready}]
  - check: [{name: first, check: data, answer: reject}]
  - check: [{name: first, check: approval, answer: pending, message: asked the dean}]
  - wait: 1h
  - expect:
      admitted: []
      workloads:
        first:
          message: >-
            it holds its room, and waits for the check approval (asked the dean)
            until 2030-01-02T00:00:00.000Z
  - check: [{name: first, check: approvals, answer: ready}]
    refused: true
  - check: [{name: first, check: approval, answer: ready}]
  - wait: 9m
  - expect:
      admitted: [first]
      workloads:
        first: {phase: Running, attempt: 1, timeLimit: 10m}
  - wait: 1m
  - expect:
      workloads:
        first: {phase: Failed, reason: TimeLimit}
        second: {reason: Checks}
