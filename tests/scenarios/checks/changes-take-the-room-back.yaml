about: What was checked must be what starts, so a change to the workload or its node asks anew.
steps:
  - nodes: [{name: n, count: 2, resources: {cpu: 1}}]
  - apply: [{kind: Queue, name: default, checks: [one, two]}]
  - submit: [{name: job}]
  - check: [{name: job, check: one, answer: ready}]
  - update: [{name: job, held: true}]
  - expect:
      workloads:
        job: {reason: Held, podCount: 0}
  - update: [{name: job, held: false}]
  - check: [{name: job, check: two, answer: ready}]
  - update: [{name: job, timeLimit: 9d}]
  - check: [{name: job, check: one, answer: ready}]
  - expect:
      workloads:
        job: {reason: Checks, nodes: {n0: 1}}
  - apply: [{kind: Node, name: n0, state: held}]
  - check: [{name: job, check: two, answer: ready}]
  - expect:
      workloads:
        job: {reason: Checks, nodes: {n1: 1}}
  - lose: [n1]
  - wait: 61s
  - expect:
      admitted: []
      workloads:
        job: {phase: Pending, podCount: 0}
  - apply: [{kind: Node, name: n0}]
  - check: [{name: job, check: one, answer: ready}]
  - update: [{name: job, priority: 5}]
  - check: [{name: job, check: two, answer: ready}]
  - expect:
      admitted: [job]
