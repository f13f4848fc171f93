about: A higher priority evicts nobody from a node that a window closes to it.
steps:
  - nodes: [{name: n, count: 2, resources: {cpu: 1}}]
  - apply: [{kind: Queue, name: default, preemption: {withinQueue: lower}}]
  - submit: [{name: lowest, priority: 1}]
  - submit: [{name: low, priority: 2}]
  - apply: [{kind: Window, name: disk, start: +1h, duration: 1h, nodes: [n0]}]
  - submit: [{name: urgent, priority: 9, timeLimit: 2h}]
  - expect:
      workloads:
        urgent: {nodes: {n1: 1}}
        low: {preempted: 1}
