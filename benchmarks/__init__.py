"""logmark beside its peers. `python -m benchmarks` runs them and writes docs/performance/."""
