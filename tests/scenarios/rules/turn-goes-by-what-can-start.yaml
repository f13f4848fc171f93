about: A queue's turn is judged by the workload that it can start, not by one that a reservation holds back.
steps:
  - nodes: [{name: n, resources: {cpu: 8}}]
  - apply:
      - {kind: Queue, name: root, order: fair, preemption: {reclaim: never}}
      - {kind: Queue, name: a, reserveAfter: never}
      - {kind: Queue, name: b, reserveAfter: never}
      - {kind: Queue, name: c, reserveAfter: 0s}
  - submit: [{name: old, queue: c, resources: {cpu: 4}, timeLimit: 10m}]
  - submit: [{name: big, queue: c, resources: {cpu: 7}}]
  - submit:
      - {name: a-long, queue: a, resources: {cpu: 4}}
      - {name: a-brief, queue: a, resources: {cpu: 2}, timeLimit: 1m}
      - {name: b-brief, queue: b, resources: {cpu: 3}, timeLimit: 1m}
  - expect:
      admitted: [old, a-brief]
      workloads: {a-long: {phase: Pending}, b-brief: {phase: Pending}}
