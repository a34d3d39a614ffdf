"""Print every measured figure in the manual: ``python -m benchmarks [TOPIC ...]``."""

import argparse
from importlib import import_module

TOPICS = (
    "solver",
    "waits",
    "convergence",
    "methods",
    "occlusions",
    "pictures",
    "percepts",
    "vision",
    "gaps",
    "tracing",
    "measures",
    "large",
    "startup",
    "window",
)

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("topics", nargs="*", metavar="TOPIC", help=f"any of {', '.join(TOPICS)}; all by default")
topics = parser.parse_args().topics or TOPICS
if unknown := set(topics) - set(TOPICS):
    parser.error(f"unknown topic: {', '.join(unknown)}")
for topic in topics:
    print(f"\n## {topic}\n", flush=True)
    import_module(f"benchmarks.{topic}").report()
