"""`rota kube`: the frontend that queues Kubernetes' Jobs and Pods."""
