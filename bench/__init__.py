"""The trips benchmark. docs/performance.md has the method."""
