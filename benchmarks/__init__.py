"""gbnc beside its peers. `make bench` runs it; docs/benchmarks.md has the method."""
