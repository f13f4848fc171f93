# Refuses whatever would run a labelled Job or Pod without an admission. Kubernetes 1.30 or later.
# The API server does this by itself, so it holds while `rota kube` is down.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: rota-jobs}
spec:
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
  variables:
    - name: wasQueued
      expression: >-
        oldObject != null && 'kueue.x-k8s.io/queue-name' in oldObject.metadata.?labels.orValue({})
    - name: isAdmission
      expression: >-
        object.metadata.?annotations['rota/admission'].orValue('') !=
        oldObject.metadata.?annotations['rota/admission'].orValue('') &&
        authorizer.group('batch').resource('jobs').namespace(request.namespace).check('admit').allowed()
  validations:
    - expression: variables.wasQueued
      message: a Job that names a queue must begin with spec.suspend true
    - expression: "!variables.wasQueued || !oldObject.spec.suspend || variables.isAdmission"
      message: rota resumes this Job once it is admitted; kubectl describe says why it waits
    - expression: >-
        !variables.wasQueued || object.spec.parallelism <= oldObject.spec.parallelism ||
        oldObject.spec.?completions.orValue(object.spec.parallelism) <= oldObject.spec.parallelism &&
        object.spec.?completions == oldObject.spec.?completions
      message: more pods need a new admission, so set spec.suspend true in the same change
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: rota-jobs}
spec: {policyName: rota-jobs, validationActions: [Deny]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: rota-pods}
spec:
  matchConstraints:
    objectSelector:
      matchExpressions: [{key: kueue.x-k8s.io/queue-name, operator: Exists}]
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  matchConditions:
    - name: would-run
      expression: >-
        'kueue.x-k8s.io/queue-name' in object.metadata.?labels.orValue({}) &&
        !object.spec.?schedulingGates.orValue([]).exists(g, g.name == 'kueue.x-k8s.io/admission')
    - name: not-a-jobs
      expression: "!object.metadata.?ownerReferences.orValue([]).exists(o, o.kind == 'Job')"
  variables:
    - name: wasGated
      expression: >-
        oldObject != null &&
        oldObject.spec.?schedulingGates.orValue([]).exists(g, g.name == 'kueue.x-k8s.io/admission')
    - name: isAdmission
      expression: >-
        object.metadata.?annotations['rota/admission'].orValue('') !=
        oldObject.metadata.?annotations['rota/admission'].orValue('') &&
        authorizer.group('').resource('pods').namespace(request.namespace).check('admit').allowed()
  validations:
    - expression: >-
        oldObject != null && 'kueue.x-k8s.io/queue-name' in oldObject.metadata.?labels.orValue({})
      message: a Pod that names a queue must begin with the scheduling gate kueue.x-k8s.io/admission
    - expression: "!variables.wasGated || variables.isAdmission"
      message: rota lifts this gate once the Pod is admitted; kubectl describe says why it waits
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: rota-pods}
spec: {policyName: rota-pods, validationActions: [Deny]}
