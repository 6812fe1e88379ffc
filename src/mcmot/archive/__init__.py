"""Tracking and scoring a whole store, one recording at a time."""
