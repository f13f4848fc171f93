about: Services that were down at a window's start or end act on it when they return, and only once.
steps:
  - nodes: [{name: n, resources: {cpu: 2}}]
  - submit: [{name: endless}, {name: fragile, requeue: false}]
  - apply: [{kind: Window, name: power, start: +2s, duration: 6s}]
  - restart: 4s
  - expect:
      workloads:
        endless: {phase: Pending, reason: Window, attempt: 1}
        fragile: {phase: Failed, reason: Drained}
  - restart: 5s
  - expect:
      workloads:
        endless: {phase: Running, attempt: 2}
  - apply: [{kind: Window, name: missed, start: +2s, duration: 1s}]
  - restart: 4s
  - expect:
      workloads:
        endless: {phase: Running, attempt: 2}
