"""Where a party's work on runs of rows is done: in its own threads, or on its own cluster."""
