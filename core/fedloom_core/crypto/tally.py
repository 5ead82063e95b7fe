"""How many Paillier operations this process has done, by kind."""

from collections import Counter

OPERATIONS: Counter[str] = Counter()
