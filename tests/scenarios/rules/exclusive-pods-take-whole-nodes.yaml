about: An exclusive pod waits for an empty node, is charged all its CPUs and GPUs, and shares nothing.
steps:
  - nodes:
      - {name: small, resources: {cpu: 2, memory: 8Gi}}
      - {name: large, resources: {cpu: 8, gpu: 2, memory: 8Gi}}
  - apply: [{kind: Queue, name: default, preemption: {withinQueue: lower}}]
  - submit: [{name: crumb, resources: {memory: 1Gi}, nodeSelector: {node: small}}]
  - submit: [{name: first, exclusive: true}, {name: second, exclusive: true}]
  - expect:
      admitted: [crumb, first]
      nodes: {large: {used: {cpu: 8, gpu: 2, memory: 0}}}
      queues: {default: {used: {default: {cpu: 8, gpu: 2}}}}
      workloads: {second: {reason: Nodes}}
  - finish: [crumb]
  - expect: {admitted: [second]}
  - submit: [{name: later, resources: {memory: 1Gi}}]
  - expect: {admitted: [], workloads: {later: {reason: Nodes}}}
  - cancel: [first]
  - submit: [{name: filler, resources: {cpu: 3}}]
  - expect: {admitted: [later, filler]}
  - submit: [{name: urgent, priority: 1, exclusive: true, resources: {gpu: 1}}]
  - expect: {workloads: {urgent: {nodes: {large: 1}}, filler: {preempted: 1}, later: {preempted: 1}}}
