about: An elastic set loses only its pods on the window's nodes, and gets them back afterwards.
steps:
  - nodes: [{name: n, count: 2, resources: {cpu: 2}}]
  - submit: [{name: sweep, count: 4, minCount: 1, elastic: true}]
  - apply: [{kind: Window, name: disk, start: +1s, duration: 3s, nodes: [n0]}]
  - wait: 2s
  - expect:
      workloads:
        sweep: {attempt: 1, podCount: 2}
  - wait: 3s
  - expect:
      workloads:
        sweep: {attempt: 1, podCount: 4}
