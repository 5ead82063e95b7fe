"""Running one member's role in a job, for both kinds of daemon."""
