"""One module per catalog provider. Each is imported on first use, and its client library with it."""
