"""Moving envelopes: through the relay over gRPC, or within one process."""

import os

# gRPC's core prints its own notices, such as each failed handshake, over our messages.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
