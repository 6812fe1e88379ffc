"""From scored candidates to tracks."""
