about: A check may take days. What an admin has ruled out meanwhile does not start once it is ready.
steps:
  - nodes: [{name: n, count: 3, resources: {cpu: 1}}]
  - apply: [{kind: Queue, name: default, checks: [approval]}]
  - submit: [{name: job, timeLimit: 10h, tolerations: [old], requeue: false}]
  - apply:
      - {kind: Node, name: n0, taints: [old]}
      - {kind: Window, name: later, start: +11h, duration: 1h}
  - expect:
      workloads:
        job: {reason: Checks, nodes: {n0: 1}}
  - apply: [{kind: Node, name: n0, taints: [broken]}]
  - expect:
      workloads:
        job: {reason: Checks, nodes: {n1: 1}}
  - apply: [{kind: Window, name: soon, start: +1h, duration: 1h, nodes: [n1]}]
  - expect:
      workloads:
        job: {reason: Checks, nodes: {n2: 1}}
  - apply: [{kind: Flavor, name: default, taints: [costly]}]
  - expect:
      workloads:
        job: {phase: Pending, podCount: 0}
  - apply: [{kind: Flavor, name: default}]
  - expect:
      workloads:
        job: {reason: Checks}
  - apply: [{kind: Queue, name: default, checks: [approval], submitters: [others]}]
  - expect:
      admitted: []
      workloads:
        job: {reason: Forbidden, podCount: 0}
