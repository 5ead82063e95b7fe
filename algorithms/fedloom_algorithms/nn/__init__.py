"""Neural networks on a party's rows. Only `architectures`, `network` and `stored` need torch."""
