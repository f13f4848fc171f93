about: The wait for a check spends no budget.
steps:
  - nodes: [{name: n, resources: {cpu: 2}}]
  - apply:
      - kind: Queue
        name: default
        budget: {cpu: 1h, per: month}
        checks: [{name: approval, timeout: 1d}]
  - submit: [{name: first}]
  - wait: 2h
  - apply: [{kind: Queue, name: other}]
  - wait: 2h
  - submit: [{name: second}]
  - expect:
      workloads:
        second: {reason: Checks}
  - cancel: [second]
  - check: [{name: first, check: approval, answer: ready}]
  - wait: 61m
  - submit: [{name: third}]
  - expect:
      workloads:
        third: {reason: Budget}
