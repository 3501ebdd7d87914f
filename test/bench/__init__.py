"""The benchmarks. Each module but `harness` measures one subject; see harness.py."""
