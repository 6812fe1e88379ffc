"""Results to look at: the report, rendered video and the zone editor."""
