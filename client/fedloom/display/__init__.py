"""What the terminal shows. Text from files or from other members is never read as markup."""
