apiVersion: apps/v1
kind: Deployment
metadata: {name: rota-kube, namespace: rota}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: rota-kube}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rota-kube}
    spec:
      serviceAccountName: rota-kube
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: rota-kube
          image: rota # built from the Dockerfile, and pushed to a registry of yours
          command: [rota, kube]
          env:
            - {name: ROTA_CREDENTIALS, value: /secret/credentials}
          volumeMounts:
            - {name: secret, mountPath: /secret, readOnly: true}
          resources:
            requests: {cpu: 200m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      volumes:
        - name: secret
          secret: {secretName: rota-kube}
