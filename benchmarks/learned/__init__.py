"""`learned` within a camera: its accuracy (`python -m benchmarks.learned`) and its speed (`.speed`)."""
