"""The demo's data and its script."""
