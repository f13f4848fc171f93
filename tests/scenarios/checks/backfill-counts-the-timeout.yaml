about: Work may use reserved room only if its checks' timeout and its time limit both end in time.
steps:
  - nodes: [{name: n, resources: {cpu: 2}}]
  - apply:
      - {kind: Queue, name: default, reserveAfter: 0s}
      - {kind: Queue, name: checked, checks: [{name: data, timeout: 30m}]}
  - submit: [{name: first, timeLimit: 1h}]
  - submit: [{name: wide, resources: {cpu: 2}}]
  - submit:
      - {name: long, queue: checked, timeLimit: 40m}
      - {name: short, queue: checked, timeLimit: 20m}
  - expect:
      workloads:
        long: {podCount: 0}
        short: {reason: Checks}
