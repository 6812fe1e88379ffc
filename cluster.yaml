# A Ray cluster on AWS: a CPU head, and spot workers of two kinds that come and go with the work. See docs/clusters.md.
# Replace every CHANGE-ME, then run `ray up cluster.yaml` from the repository's root.
cluster_name: mcmot
max_workers: 12
upscaling_speed: 8
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2  # the bucket's region
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  image: rayproject/ray:2.61.0-py311-gpu
  head_image: rayproject/ray:2.61.0-py311-cpu
  container_name: mcmot
  run_options: ["--ulimit nofile=65536:65536"]

head_node_type: head
available_node_types:
  head:
    # mcmot reads `resources` to learn what the autoscaler can bring: keep them true to the instance types.
    resources: {CPU: 8}
    node_config:
      InstanceType: m7i.2xlarge
      ImageId: ami-CHANGE-ME  # Ubuntu with Docker and NVIDIA's driver 580 or later, such as the Deep Learning Base AMI
      # Your own group: SSH from your address, and all traffic among its members. With none, Ray opens SSH to the world.
      SecurityGroupIds: [sg-CHANGE-ME]
      IamInstanceProfile: {Name: CHANGE-ME-head}  # may start the workers, and read and write the bucket
      MetadataOptions: {HttpTokens: required}
      BlockDeviceMappings:
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200, VolumeType: gp3, Encrypted: true}
  cpu-spot:  # indexes, tracks and scores, so that no GPU is rented for that
    min_workers: 0
    max_workers: 4
    resources: {CPU: 16}
    docker:
      worker_image: rayproject/ray:2.61.0-py311-cpu
    node_config:
      InstanceType: m7i.4xlarge
      InstanceMarketOptions: {MarketType: spot}
      ImageId: ami-CHANGE-ME
      SecurityGroupIds: [sg-CHANGE-ME]
      IamInstanceProfile: {Name: CHANGE-ME-worker}  # may read and write the bucket
      MetadataOptions: {HttpTokens: required}
      BlockDeviceMappings:
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 100, VolumeType: gp3, Encrypted: true}
  gpu-spot:  # runs and trains the networks
    min_workers: 0
    max_workers: 8
    resources: {CPU: 8, GPU: 1}
    labels: {mcmot-gpu: "yes"}  # keeps CPU work from starting one
    node_config:
      InstanceType: g6.2xlarge
      InstanceMarketOptions: {MarketType: spot}
      ImageId: ami-CHANGE-ME
      SecurityGroupIds: [sg-CHANGE-ME]
      IamInstanceProfile: {Name: CHANGE-ME-worker}
      MetadataOptions: {HttpTokens: required}
      BlockDeviceMappings:
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 150, VolumeType: gp3, Encrypted: true}

file_mounts:
  /tmp/mcmot/requirements.txt: jobs/requirements.txt

# Ray's own defaults would install a nightly build.
setup_commands:
  - sudo apt-get update && sudo apt-get install -y libgl1 libglib2.0-0
  - pip install -r /tmp/mcmot/requirements.txt
head_setup_commands: []
worker_setup_commands: []

# With usage reports off, Ray still sends one that says so; an address that is no URL stops that one too.
head_start_ray_commands:
  - ray stop
  - >-
    RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=none
    ray start --head --port=6379 --object-manager-port=8076 --autoscaling-config=~/ray_bootstrap_config.yaml
    --dashboard-host=127.0.0.1 --disable-usage-stats
worker_start_ray_commands:
  - ray stop
  - RAY_USAGE_STATS_ENABLED=0 ray start --address=$RAY_HEAD_IP:6379 --object-manager-port=8076
