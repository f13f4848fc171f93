about: An allotment on several nodes is given back once, though they are lost together.
steps:
  - nodes: [{name: n, count: 3, resources: {cpu: 1}}]
  - apply: [{kind: Queue, name: default, checks: [approval]}]
  - submit: [{name: gang, count: 3, requeue: false}]
  - lose: [n0, n1, n2]
  - wait: 61s
  - expect:
      workloads:
        gang: {phase: Pending, podCount: 0}
  - nodes: [{name: n, count: 3, resources: {cpu: 1}}]
  - check: [{name: gang, check: approval, answer: ready}]
  - expect:
      admitted: [gang]
