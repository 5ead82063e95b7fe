"""pvFed (Nishikawa et al., 2024): parties with the same ids, each with a task of its own."""
