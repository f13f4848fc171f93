about: An allotment is given back whole, even if the claimant needs only a pod that it could spare.
steps:
  - nodes: [{name: n, resources: {cpu: 3}}]
  - apply: [{kind: Queue, name: default, checks: [approval], preemption: {withinQueue: lower}}]
  - submit:
      - name: low
        podSets:
          - {name: spare, count: 1, minCount: 0, elastic: true, resources: {cpu: 1}}
          - {name: main, count: 2, minCount: 0, resources: {cpu: 1}}
  - submit: [{name: high, priority: 5}]
  - wait: 1m
  - expect:
      workloads:
        high: {reason: Checks}
        low: {reason: Checks, podCount: 2}
