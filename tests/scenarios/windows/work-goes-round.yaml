about: Long work, and work with no limit, go to the node without a window. Short work need not.
steps:
  - nodes: [{name: n, count: 2, resources: {cpu: 2}}]
  - apply: [{kind: Window, name: disk, start: +1h, duration: 1h, nodes: [n0]}]
  - submit: [{name: short, timeLimit: 30m}]
  - submit: [{name: long, timeLimit: 2h}, {name: endless}, {name: last}]
  - expect:
      workloads:
        short: {nodes: {n0: 1}, notice: null}
        long: {nodes: {n1: 1}}
        endless: {nodes: {n1: 1}, notice: null}
        last: {nodes: {n0: 1}}
