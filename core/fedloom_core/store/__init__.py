"""What members keep on disk."""
