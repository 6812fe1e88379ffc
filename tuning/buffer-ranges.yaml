# Ranges, which TPE samples until the time is up:  mcmot tune STORE --space tuning/buffer-ranges.yaml --budget-seconds 60 ...
objective: hota

shared:
  min_score: {from: 0.1, to: 0.7}
per_camera:
  threshold: {from: 0.1, to: 0.95}
  buffer_frames: {from: 1, to: 30}

then:
  - across:
      threshold: [{from: 0.40, to: 0.98, step: 0.02}, null]
