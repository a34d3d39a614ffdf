"""Every measured figure in the manual: ``python -m benchmarks [SECTION ...]``."""
