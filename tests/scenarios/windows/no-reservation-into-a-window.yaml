about: Room is not kept for work that could no longer end before the window once that room is free.
steps:
  - nodes: [{name: n, resources: {cpu: 2}}]
  - apply:
      - {kind: Queue, name: default, reserveAfter: 0s}
      - {kind: Window, name: power, start: +3h, duration: 1h}
  - submit: [{name: first, timeLimit: 90m}]
  - submit: [{name: wide, resources: {cpu: 2}, timeLimit: 2h}]
  - submit: [{name: narrow, timeLimit: 2h}]
  - expect:
      admitted: [first, narrow]
      workloads:
        wide: {phase: Pending, reserved: []}
