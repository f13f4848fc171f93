about: A budget runs out and renews though the services are down each time, and binds only its own user.
steps:
  - nodes: [{name: n, resources: {cpu: 8}}]
  - apply: [{kind: Queue, name: default, perUser: {budget: {cpu: 10h, per: day}}}]
  - submit: [{name: early, user: ann, resources: {cpu: 2}}]
  - wait: 1h
  - restart: 5h
  - submit: [{name: late, user: ann}, {name: other, user: bob, runsFor: 1h}]
  - expect:
      admitted: [early, other]
      workloads:
        late: {reason: Budget}
  - wait: 17h
  - restart: 2h
  - expect: {admitted: [late]}
  # Today ann has spent 2 hours and holds 3 CPUs, so hers lasts for 2h40m more.
  - wait: 2h39m
  - submit: [{name: just-in-time, user: ann, resources: {cpu: 0.001}}]
  - wait: 2m
  - submit: [{name: too-late, user: ann}]
  - expect:
      admitted: [just-in-time]
      workloads:
        too-late: {reason: Budget}
