"""The benchmarks. README.md has the commands, and docs/reference/performance.md the method."""
