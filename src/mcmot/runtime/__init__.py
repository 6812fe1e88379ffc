"""Where work runs, in this process or on Ray, and how its progress is shown."""
