# Makes a labelled Job begin suspended, and a labelled Pod gated, so that manifests need not say so.
# Kubernetes 1.34 and 1.35 must have this API turned on: see docs/kubernetes.md.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: rota-jobs}
spec:
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  matchConstraints:
    objectSelector:
      matchExpressions: [{key: kueue.x-k8s.io/queue-name, operator: Exists}]
    resourceRules:
      - {apiGroups: [batch], apiVersions: [v1], resources: [jobs], operations: [CREATE, UPDATE]}
  matchConditions:
    - name: would-run
      expression: >-
        'kueue.x-k8s.io/queue-name' in object.metadata.?labels.orValue({}) &&
        !object.spec.?suspend.orValue(false)
    - name: is-new-to-the-queue-or-wants-more-pods
      expression: >-
        oldObject == null ||
        !('kueue.x-k8s.io/queue-name' in oldObject.metadata.?labels.orValue({})) ||
        !(object.spec.parallelism <= oldObject.spec.parallelism ||
        oldObject.spec.?completions.orValue(object.spec.parallelism) <= oldObject.spec.parallelism &&
        object.spec.?completions == oldObject.spec.?completions)
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: "[JSONPatch{op: 'add', path: '/spec/suspend', value: true}]"
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: rota-jobs}
spec: {policyName: rota-jobs}
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: rota-pods}
spec:
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  matchConstraints:
    objectSelector:
      matchExpressions: [{key: kueue.x-k8s.io/queue-name, operator: Exists}]
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  matchConditions:
    - name: not-a-jobs
      expression: "!object.metadata.?ownerReferences.orValue([]).exists(o, o.kind == 'Job')"
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: >-
          Object{spec: Object.spec{schedulingGates:
          [Object.spec.schedulingGates{name: 'kueue.x-k8s.io/admission'}]}}
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: rota-pods}
spec: {policyName: rota-pods}
