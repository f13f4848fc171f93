about: Nothing runs in an allotment, so it yields with no grace period and waits again.
steps:
  - nodes: [{name: n, resources: {cpu: 2}}]
  - apply:
      - {kind: Queue, name: default, checks: [approval]}
      - {kind: Queue, name: owner, guarantee: {cpu: 2}, checks: [data]}
  - submit: [{name: borrower, resources: {cpu: 2}, requeue: false, stopsAfter: 20s}]
  - submit: [{name: claimant, queue: owner, resources: {cpu: 2}, runsFor: 1m}]
  - check: [{name: borrower, check: approval, answer: ready}]
  - expect:
      admitted: []
      workloads:
        borrower: {phase: Pending, reason: Nodes, preempted: 1, podCount: 0}
        claimant: {reason: Checks, reserved: []}
  - check: [{name: claimant, check: data, answer: ready}]
  - wait: 1m
  - expect:
      admitted: [claimant]
      workloads:
        borrower: {reason: Checks, attempt: 0}
