"""Names and ports that tests running at the same time never share."""

import random
import socket
import uuid

# Below the kernel's ephemeral range, so no outgoing connection takes the port of a server that is restarting.
PORTS = range(20000, 32000)

_claims: list[socket.socket] = []


def unique(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:8]}"


def free_port() -> int:
    """A loopback port that nothing listens on, and that no other test process gets while this one lives."""
    for port in random.SystemRandom().sample(PORTS, 200):
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0outbox-test-port-{port}")
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            claim.close()
        else:
            _claims.append(claim)
            return port
    raise OSError("no free loopback port")
