about: A cap on priority is inherited. Work that came before it waits, and evicts nobody, until it is lowered.
steps:
  - nodes: [{name: n, resources: {cpu: 1}}]
  - apply:
      - {kind: Queue, name: lab, preemption: {withinQueue: lower}}
      - {kind: Queue, name: vision, parent: lab}
  - submit: [{name: modest, queue: vision, priority: 10}]
  - submit: [{name: greedy, queue: vision, priority: 2000000000, held: true}]
  - apply: [{kind: Queue, name: lab, preemption: {withinQueue: lower}, maxPriority: 100}]
  - update: [{name: greedy, held: false}]
  - expect:
      admitted: [modest]
      workloads:
        greedy: {reason: Forbidden}
  - update: [{name: greedy, priority: 100}]
  - expect: {admitted: [greedy]}
