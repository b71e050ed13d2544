# Runs the study /studies/mine to its end, on the cluster of kuberay.yaml.
#   kubectl cp mine HEAD_POD:/studies/
#   kubectl create -f rayjob.yaml
# The results stay in the study. If the job fails, a new one resumes the sweep.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  generateName: wauc-study-
spec:
  clusterSelector: {ray.io/cluster: wauc}
  entrypoint: dvc --cd /studies/mine repro
  submitterPodTemplate:
    spec:
      restartPolicy: Never
      containers:
        - name: submitter
          image: wauc:0.3.0
          env:
            - {name: RAY_AUTH_MODE, value: token}
            - {name: RAY_AUTH_TOKEN, valueFrom: {secretKeyRef: {name: wauc, key: auth_token}}}
