# The whole set-up of "Low-FPS Multi-Object Multi-Camera Tracking via Deep Learning" (Electronics 14(7):1373, 2025).
# This is a config, not a search space:  mcmot run FOOTAGE --config tuning/paper.yaml --out out
method: buffer

extract:
  detector: yolov9c.pt
  detector_size: 640
  adapt: never
  embedder: swinreid  # The paper's thresholds are for its trained network: give a checkpoint here, or tune them.
  fps: 1
  parts: true  # for the second buffer

cameras:  # Table 2. The paper shows its restricted zones only as a picture; draw them with `mcmot zones`.
  "0": {threshold: 0.66, buffer_frames: 5}
  "1": {threshold: 0.66, buffer_frames: 2}
  "2": {threshold: 0.62, buffer_frames: 3}
  "3": {threshold: 0.60, buffer_frames: 6}
  "4": {threshold: 0.56, buffer_frames: 6}
  "5": {threshold: 0.64, buffer_frames: 10}
  "6": {threshold: 0.64, buffer_frames: 4}
  "7": {threshold: 0.64, buffer_frames: 3}

across:
  threshold: 0.9  # The paper does not give its value. This one is strict, since a false merge costs two vehicles.
