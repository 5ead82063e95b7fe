"""The coordinator daemon: membership, jobs and the relay."""
