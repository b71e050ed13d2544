# A Ray cluster for wauc, for the KubeRay operator, 1.5.1 or later. docs/clusters.md says how far it is checked.
#   kubectl apply -f kuberay.yaml
# Then copy a study to /studies on the head pod, and run it with rayjob.yaml.
# To read its token: kubectl get secret wauc -o jsonpath='{.data.auth_token}' | base64 -d
# KubeRay starts Ray itself, so the head may query the cloud's metadata service.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: wauc
spec:
  rayVersion: "2.61.0"
  # The operator makes the secret `wauc`, with the token under the key `auth_token`, and gives it to every container.
  # With a token that was only set in `env`, the operator could not ask how a job is doing, and would fail it.
  authOptions: {mode: token}
  enableInTreeAutoscaling: true
  autoscalerOptions:
    env: &environment
      - {name: RAY_USAGE_STATS_ENABLED, value: "0"}
      - {name: RAY_USAGE_STATS_REPORT_URL, value: ""}
  headGroupSpec:
    rayStartParams: {num-cpus: "0"}
    template:
      spec:
        containers:
          - name: head
            # Built from the Dockerfile here.
            image: &image wauc:0.3.0
            env: *environment
            resources:
              limits: {cpu: "4", memory: 16Gi}
            volumeMounts:
              - {name: studies, mountPath: /studies}
        volumes:
          - {name: studies, persistentVolumeClaim: {claimName: wauc-studies}}
  workerGroupSpecs:
    - groupName: gpu
      replicas: 1
      minReplicas: 1
      maxReplicas: 8
      rayStartParams: {}
      template:
        spec:
          containers:
            - name: worker
              image: *image
              env: *environment
              resources:
                limits: {cpu: "8", memory: 32Gi, nvidia.com/gpu: "1"}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: wauc-studies
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 200Gi}
