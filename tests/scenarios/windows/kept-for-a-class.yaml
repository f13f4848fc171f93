about: A window with queues clears its nodes for them and those below, who fill those nodes first.
steps:
  - nodes:
      - {name: a, resources: {cpu: 2}}
      - {name: b, resources: {cpu: 2}, labels: {rack: lab}}
  - apply:
      - {kind: Queue, name: courses}
      - {kind: Queue, name: ml, parent: courses}
  - submit: [{name: research, copies: 3}]
  - apply: [{kind: Window, name: class, start: +2s, duration: 4s, selector: rack=lab, queues: [courses]}]
  - wait: 3s
  - expect:
      admitted: [research0, research1, research2]
      workloads:
        research0: {phase: Running}
        research2: {phase: Pending, reason: Window}
      nodes:
        b: {state: open, podCount: 0}
  - cancel: [research0, research2]
  - submit: [{name: student, queue: ml, timeLimit: 1h}]
  - submit: [{name: more, copies: 2}]
  - expect:
      workloads:
        student: {nodes: {b: 1}}
        more0: {nodes: {a: 1}}
        more1: {reason: Window}
  - wait: 4s
  - expect:
      workloads:
        student: {phase: Running, attempt: 1}
        more1: {nodes: {b: 1}}
