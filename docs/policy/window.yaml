about: >-
  Maintenance starts in an hour. Short work runs until then, long work waits, and work with no limit
  is requeued.
steps:
  - nodes: [{name: n, resources: {cpu: 4}}]
  - apply: [{kind: Window, name: firmware, start: +1h, duration: 4h, nodes: [n]}]
  - submit:
      - {name: long, timeLimit: 2h}
      - {name: short, timeLimit: 30m, runsFor: 20m}
      - {name: endless}
  - expect:
      admitted: [short, endless]
      workloads:
        long: {reason: Window}
  - wait: 2h
  - expect:
      admitted: []
      nodes:
        n: {state: held, podCount: 0}
      workloads:
        short: {phase: Succeeded}
        endless: {phase: Pending, reason: Window}
  - wait: 3h
  - expect: {admitted: [long, endless]}
