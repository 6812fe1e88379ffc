# Sends this checkout's code with each job; submit from the repository's root.
# The libraries are on the nodes already (cluster.yaml installs them). Never put credentials here: Ray shows this file.
working_dir: .
excludes: ["/*", "!/src", "!/jobs", "!/tuning", "__pycache__"]
env_vars:
  PYTHONPATH: src
