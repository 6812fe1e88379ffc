# Sends this checkout's code with each job; submit from the repository's root.
# The libraries are on the nodes already (cluster.yaml installs them). Never put credentials here: Ray shows this file.
working_dir: .
# Everything at the top but three folders, so that no footage is uploaded. A plain "/*" would match the root itself.
excludes: ["/??*", "!/src", "!/src/**", "!/jobs", "!/jobs/**", "!/tuning", "!/tuning/**", "__pycache__"]
env_vars:
  PYTHONPATH: src
