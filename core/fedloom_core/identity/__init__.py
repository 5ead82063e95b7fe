"""Who a member is: the federation's authority, and the certificates that it issues."""
