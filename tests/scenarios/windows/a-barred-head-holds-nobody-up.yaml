about: Under StrictFIFO, short work passes a head that a window bars. Deleting the window lets it in.
steps:
  - nodes: [{name: n, resources: {cpu: 2}}]
  - apply:
      - {kind: Queue, name: default, strategy: StrictFIFO, reserveAfter: 0s}
      - {kind: Window, name: power, start: +1h, duration: 1h}
  - submit: [{name: long, timeLimit: 2h}, {name: short, timeLimit: 30m}]
  - expect:
      admitted: [short]
      workloads:
        long: {reason: Window, reserved: []}
  - delete: [{kind: Window, name: power}]
  - expect: {admitted: [long]}
