"""The HTTP API: one router per module. Route docstrings are published in the OpenAPI document."""
