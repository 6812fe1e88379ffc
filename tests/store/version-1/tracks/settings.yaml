version: 1
method: learned
fitted:
  embedder: demo@87af6564c4e2
  models: [tracker.json.gz, network.json]
