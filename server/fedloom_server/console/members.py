"""The federation's members: who answers just now, and with which key."""

import asyncio

from fedloom_core.identity.expiry import expiry_warning
from fedloom_core.link.circle import Refusal
from fedloom_core.report.exhibits import Badge, Caveat, Cell, Section, Table
from fedloom_core.spec.names import COORDINATOR
from fedloom_protos.v1.letters_pb2 import Question
from fedloom_server.console.node import Node
from fedloom_server.console.pages import Page
from fedloom_server.online.catalogue import partners_of

_ANSWER_SECONDS = 3


async def listing(node: Node) -> Page:
    credentials, federation = node.credentials, node.admission.federation
    own: list[Cell] = [credentials.name, Badge("this node", "busy"), credentials.fingerprint, None]
    partners = await asyncio.gather(*(_partner(node, n) for n in partners_of(node.admission)))
    table = Table(
        "",
        ["Member", "State", "Pinned fingerprint", "Note"],
        [own, _coordinator(node), *partners],
        "A member whose key is not pinned can share no job with you.",
    )
    particulars: dict[str, Cell] = {
        "Coordinator": federation.address,
        "Your certificate expires": f"{credentials.expires:%Y-%m-%d}",
    }
    alerts = [Caveat(warning)] if (warning := expiry_warning(credentials)) else []
    return Page("Members", [Section("", [table])], "Each was asked just now.", particulars, alerts)


def _coordinator(node: Node) -> list[Cell]:
    pin, run_by = (
        node.credentials.pins().get(COORDINATOR),
        node.admission.federation.coordinator_run_by,
    )
    if not node.attendance.connected.is_set():
        return [
            COORDINATOR,
            Badge("unreachable", "bad"),
            pin,
            node.attendance.unreachable().message,
        ]
    note = f"run by {run_by}" if run_by else "independent"
    return [COORDINATOR, Badge("connected", "good"), pin, note]


async def _partner(node: Node, name: str) -> list[Cell]:
    pin = node.credentials.pins().get(name)
    if not node.attendance.connected.is_set():
        return [name, Badge("unknown", "plain"), pin, None]
    try:
        await node.asker.ask([name], Question(), _ANSWER_SECONDS)
    except Refusal as refusal:
        return [name, Badge("unreachable", "bad"), pin, refusal.message]
    return [name, Badge("connected", "good"), pin, None]
