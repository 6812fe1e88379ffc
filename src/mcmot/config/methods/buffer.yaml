# The default search space of `mcmot tune --method buffer`. Copy it and give the copy with --space.
objective: idf1+mota

# The paper's exhaustive search: 615 points for each camera.
name: buffer
per_camera:
  threshold: {from: 0.10, to: 0.90, step: 0.02}
  buffer_frames: {from: 1, to: 15, step: 1}

then:
  # Skipped where the store has no part embeddings.
  - name: second buffer
    per_camera:
      part_threshold: {from: 0.30, to: 0.90, step: 0.04}
      edge_margin: [0.005, 0.01, 0.02, 0.05, 0.1]
      second_buffer: [false, true]

  # Skipped where no recording has two cameras. `null` is "no linking".
  - name: across cameras
    across:
      threshold: [{from: 0.40, to: 0.98, step: 0.02}, null]
