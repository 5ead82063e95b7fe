"""Private set intersection as a job of its own."""
