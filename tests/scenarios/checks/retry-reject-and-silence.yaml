about: A retry gives the room back and backs off, a reject ends the workload, and silence does either.
steps:
  - nodes: [{name: n, resources: {cpu: 2}}]
  - apply:
      - {kind: Queue, name: default, checks: [{name: data, timeout: 1m}]}
      - {kind: Queue, name: strict, checks: [{name: data, timeout: 1m, whenSilent: reject}]}
      - {kind: Queue, name: open}
  - submit:
      - {name: job, resources: {cpu: 2}, requeue: false}
      - {name: other, queue: open, runsFor: 2s}
  - check: [{name: job, check: data, answer: retry, message: no disk}]
  - wait: 4s
  - expect:
      admitted: [other]
      workloads:
        job:
          reason: Backoff
          message: after a retry of the check data (no disk), it waits until 2030-01-01T00:00:05.000Z
          podCount: 0
  - wait: 1s
  - check: [{name: job, check: data, answer: ready, allotment: 1}]
  - expect:
      admitted: []
      workloads:
        job: {reason: Checks}
  - wait: 69s
  - expect:
      workloads:
        job: {reason: Backoff}
  - wait: 1s
  - check: [{name: job, check: data, answer: retry, after: 0s, allotment: 3}]
  - check: [{name: job, check: data, answer: reject, message: no such data set, allotment: 4}]
  - submit: [{name: unheard, queue: strict}]
  - wait: 1m
  - expect:
      admitted: []
      workloads:
        job:
          phase: Failed
          reason: Rejected
          message: "the check data said reject: no such data set"
          attempt: 0
        unheard:
          phase: Failed
          reason: Rejected
          message: "the check data timed out: no answer in 1m"
      nodes:
        n: {used: {cpu: 0}}
