"""The benchmarks. docs/reference/performance.md has the method."""
