"""The catalog providers. Each is imported on first use, and its client library with it."""
