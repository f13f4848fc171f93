about: Taints of a node or a flavor keep off what does not tolerate each, and evict nothing.
steps:
  - nodes:
      - {name: a, resources: {cpu: 2}, taints: [team=vision, old]}
      - {name: b, resources: {cpu: 2}, flavor: spot}
  - apply: [{kind: Flavor, name: spot, taints: [spot]}]
  - submit:
      - {name: plain}
      - {name: half, tolerations: [old, team=speech]}
      - {name: vision, tolerations: [old, team=vision]}
      - {name: any-team, tolerations: [old, team]}
      - {name: all, tolerations: ["*"]}
  - expect:
      admitted: [vision, any-team, all]
      nodes: {a: {taints: [team=vision, old]}, b: {taints: [spot]}}
      workloads:
        all: {nodes: {b: 1}}
        plain:
          reason: NeverFits
          message: "not even an empty cluster would do: no open node of default suits it; it does
            not tolerate the taints old, team=vision"
  - finish: [vision]
  - apply: [{kind: Node, name: a, taints: []}]
  - expect: {admitted: [plain]}
  - apply: [{kind: Node, name: a, taints: [broken]}]
  - expect: {workloads: {plain: {phase: Running}}}
