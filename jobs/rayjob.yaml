# One run of jobs/reprocess.py on Kubernetes, with KubeRay. The cluster starts with no worker, and goes with the job.
# Replace every CHANGE-ME, then `kubectl apply -f jobs/rayjob.yaml`. See docs/clusters.md.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: mcmot-reprocess
spec:
  entrypoint: >-
    python /opt/mcmot/jobs/reprocess.py s3://CHANGE-ME/footage/manifest.csv
    --store s3://CHANGE-ME/store --out s3://CHANGE-ME/tracks
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    enableInTreeAutoscaling: true
    autoscalerOptions:
      version: v2
      idleTimeoutSeconds: 300
    headGroupSpec:
      rayStartParams: {disable-usage-stats: "true"}
      template:
        spec:
          serviceAccountName: CHANGE-ME  # may read and write the bucket, and has the autoscaler's role
          restartPolicy: Never
          securityContext: &pod {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000}
          containers:
            - name: ray-head
              image: &image CHANGE-ME/mcmot:CHANGE-ME  # built from the Dockerfile
              env:
                - &cache {name: MCMOT_CACHE, value: /tmp/cache}
                - &matplotlib {name: MPLCONFIGDIR, value: /tmp/matplotlib}
                # Ray does not tell a job what the autoscaler can bring. Keep this true to the groups below.
                - name: MCMOT_AUTOSCALER
                  value: |
                    max_workers: 12
                    head_node_type: head
                    available_node_types:
                      head: {resources: {CPU: 4}}
                      cpu: {max_workers: 4, resources: {CPU: 15}}
                      gpu: {max_workers: 8, resources: {CPU: 6, GPU: 1}}
              resources:
                limits: {cpu: "4", memory: 16Gi}
              securityContext: &container
                readOnlyRootFilesystem: true
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
              volumeMounts: &mounts [{name: scratch, mountPath: /tmp}]
          volumes: &volumes [{name: scratch, emptyDir: {}}]
    workerGroupSpecs:
      - groupName: cpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            serviceAccountName: CHANGE-ME
            restartPolicy: Never
            securityContext: *pod
            containers:
              - name: ray-worker
                image: *image
                env: [*cache, *matplotlib]
                resources:
                  limits: {cpu: "15", memory: 56Gi}
                securityContext: *container
                volumeMounts: *mounts
            volumes: *volumes
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 8
        labels: {mcmot-gpu: "yes"}  # keeps CPU work from starting one; needs KubeRay 1.5
        rayStartParams: {}
        template:
          spec:
            serviceAccountName: CHANGE-ME
            restartPolicy: Never
            securityContext: *pod
            tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
            containers:
              - name: ray-worker
                image: *image
                env: [*cache, *matplotlib]
                resources:
                  limits: {cpu: "6", memory: 24Gi, nvidia.com/gpu: "1"}
                securityContext: *container
                volumeMounts: *mounts
            volumes: *volumes
