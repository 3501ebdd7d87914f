"""A stand-in for Apache Gravitino 1.3.0, which computes its answers from real back ends."""
