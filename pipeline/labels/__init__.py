"""Collect and use the parents that users label."""
