"""What a node does between jobs: scoring single rows, and telling partners what it offers."""
