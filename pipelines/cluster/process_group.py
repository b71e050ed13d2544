"""Joins Ray actors into one process group of `torch.distributed`: Gloo on CPUs, and NCCL on GPUs."""

import os
import socket
import time
from contextlib import suppress
from datetime import timedelta
from ipaddress import ip_address, ip_network
from typing import Any

import psutil
import ray
import torch
from ray.actor import ActorHandle
from torch import distributed

from wauc.training.workers import Workers

# How long a worker waits for the others: while they copy the data, say, or the first one writes a checkpoint.
_PATIENCE = timedelta(hours=1)
_POLLING_SECONDS = 0.02
# torch holds only the C++ half of a store, so this keeps the Python half alive.
_stores: list[distributed.Store] = []


class _ActorStore(distributed.Store):
    """torch's rendezvous store, in a `KeyValues` actor.

    torch's own `TCPStore` would ask the DNS for each client's name, even on loopback, and takes no token.
    """

    def __init__(self, table: ActorHandle) -> None:
        super().__init__()
        self._table: Any = table

    def set(self, key: str, value: str | bytes) -> None:
        ray.get(self._table.set.remote(key, value.encode() if isinstance(value, str) else value))

    def get(self, key: str) -> bytes:
        self.wait([key])
        return ray.get(self._table.get.remote(key))

    def add(self, key: str, value: int) -> int:
        return ray.get(self._table.add.remote(key, value))

    def check(self, keys: list[str]) -> bool:
        return None not in ray.get([self._table.get.remote(key) for key in keys])

    def wait(self, keys: list[str], timeout: timedelta = _PATIENCE) -> None:
        deadline = time.monotonic() + timeout.total_seconds()
        while not self.check(keys):
            if time.monotonic() > deadline:
                raise distributed.DistStoreError("another worker of this trial never joined")
            time.sleep(_POLLING_SECONDS)


def join_process_group(table: ActorHandle, rank: int, count: int, device: torch.device) -> Workers:
    """Makes this process one of `count` workers, and returns once all have joined. `table` is a `KeyValues` actor."""
    # Left alone, Gloo looks up the host's name, and listens on the LAN even when Ray stays on loopback.
    interface = interface_of(ray.util.get_node_ip_address())
    if interface:
        os.environ.setdefault("GLOO_SOCKET_IFNAME", interface)
        os.environ.setdefault("NCCL_SOCKET_IFNAME", f"={interface}")
    if hasattr(os, "SCHED_BATCH"):
        # Gloo's thread inherits this. It would otherwise interrupt the thread whose lock it needs, and spin on that
        # lock for milliseconds, at each exchange.
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    _stores.append(_ActorStore(table))
    backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
    distributed.init_process_group(backend, store=_stores[-1], rank=rank, world_size=count, timeout=_PATIENCE)
    return Workers(rank, count)


def interface_of(address: str) -> str | None:
    """The network interface that has this address, or else one whose IPv4 subnet holds it. None if there is neither."""
    in_subnet = None
    for name, entries in psutil.net_if_addrs().items():
        for entry in entries:
            if entry.address == address:
                return name
            if entry.family == socket.AF_INET and entry.netmask:
                if ip_address(address) in ip_network(f"{entry.address}/{entry.netmask}", strict=False):
                    in_subnet = name
    return in_subnet
