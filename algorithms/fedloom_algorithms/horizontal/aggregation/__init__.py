"""Three ways to add up the parties' vectors."""
