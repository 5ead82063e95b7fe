"""A party's own table: reading it, encoding its columns, and writing results."""
