"""A node of a local federation."""

import sys
from pathlib import Path

from fedloom_core.runtime.daemon import NO_METRICS, run_as_child
from fedloom_server.daemon import serve

if __name__ == "__main__":
    run_as_child(lambda: serve(Path(sys.argv[1]), metrics_address=NO_METRICS))
