"""The process in which a node plays its role in one attempt."""

from fedloom_algorithms.registry import plan
from fedloom_core.runtime.worker import work

if __name__ == "__main__":
    work(plan)
