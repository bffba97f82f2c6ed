"""Ray contacts outside and cloud metadata addresses as it starts, so tests and benchmarks start
it only where there is no network."""

import socket

ADVICE = "unshare -n sh -c 'ip link set lo up && COMMAND'"


def require_loopback_alone() -> None:
    names = [name for _, name in socket.if_nameindex()]
    if names != ["lo"]:
        raise RuntimeError(
            f"Ray is started only where loopback is the one interface, and here there are {names}: "
            f"run {ADVICE}"
        )
