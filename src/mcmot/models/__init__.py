"""The detector, the embedder, and the runtimes that make them fast."""

import os

# These libraries read the variables when they are imported, and would otherwise send analytics or run pip.
os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", ULTRALYTICS_SAFE_LOAD="1", OPENVINO_TELEMETRY_OPTOUT="1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("YOLO_VERBOSE", "false")
