about: A new check binds what waits already, and a check that is taken away binds it no more.
steps:
  - nodes: [{name: n, resources: {cpu: 4}}]
  - apply: [{kind: Queue, name: default, checks: [one]}]
  - submit: [{name: job}]
  - apply: [{kind: Queue, name: default, checks: [one, two]}]
  - check: [{name: job, check: one, answer: ready}]
  - expect:
      admitted: []
  - apply: [{kind: Queue, name: default, checks: [one, two], state: held}]
  - expect:
      workloads:
        job: {reason: Held, podCount: 0}
  - apply: [{kind: Queue, name: default, checks: [one, two]}]
  - check: [{name: job, check: one, answer: ready}]
  - apply: [{kind: Queue, name: default, checks: [two, one], maxPending: 9}]
  - check: [{name: job, check: two, answer: ready}]
  - submit: [{name: later}]
  - expect:
      admitted: [job]
  - apply: [{kind: Queue, name: default}]
  - expect:
      admitted: [later]
      workloads:
        later: {allotment: null}
  - apply: [{kind: Queue, name: default, checks: [one, one]}]
    refused: true
  - apply: [{kind: Queue, name: default, checks: [one]}]
  - expect:
      workloads:
        later: {phase: Running}
