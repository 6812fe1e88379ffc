"""The columnar tables that every stage passes on: boxes, frames, and one camera's view of both."""
