"""`tune`: searching settings against labels with Ray Tune and Optuna, and reporting on held-out footage."""
