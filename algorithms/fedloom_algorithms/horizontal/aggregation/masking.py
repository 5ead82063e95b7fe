"""A sum modulo 2⁶⁴ that hides each term and survives dropouts (Bonawitz et al., 2017).

    1   u → v    ⟨Sᵤ = sᵤ·G, and v's Shamir shares of sᵤ and bᵤ⟩, both secrets fresh
    2   u → C    yᵤ = xᵤ + PRG(bᵤ) + Σᵥ ±PRG(sᵤ·Sᵥ), over all v that dealt
    3   C → u    the survivors: those whose yᵥ arrived
    4   u → C    for each v, its share of bᵥ if v survived, and otherwise of sᵥ: never both

The coordinator C then removes the survivors' own masks, and their masks with those who dropped.
Below the threshold, no party takes step 4.
"""

import asyncio
import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

from fedloom_algorithms.horizontal import steps
from fedloom_core.arrays import Integers, Words
from fedloom_core.crypto import shamir
from fedloom_core.crypto.randomness import Stream
from fedloom_core.crypto.seeds import new_seed
from fedloom_core.errors import FedloomError
from fedloom_core.link.bodies import to_tensor
from fedloom_core.link.link import Link
from fedloom_core.link.meeting import Meeting
from fedloom_core.link.vectors import pieces, recv_pieces
from fedloom_protos.v1.bodies_pb2 import Count
from fedloom_protos.v1.horizontal_pb2 import Boxes, Cards, Dealing, Names, Reveal

Masks = list[tuple[Stream, bool]]  # each with whether it is added


class Ledger:
    """The survivors of each sum. Helping with two sets for one sum would show their difference."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._path = folder / "survivors.jsonl"
        lines = self._path.read_text().splitlines() if self._path.exists() else []
        self._sets = dict(json.loads(line) for line in lines if line.endswith("]]"))

    def admits(self, scope: str, survivors: list[str]) -> bool:
        if scope not in self._sets:
            with self._path.open("a") as file:
                print("\n" + json.dumps([scope, survivors]), end="", file=file, flush=True)
                os.fsync(file.fileno())
        return bool(self._sets.setdefault(scope, survivors) == survivors)


async def contribute(
    link: Link, size: int, piece_of: Callable[[slice], Integers], quorum: int, ledger: Ledger
) -> None:
    cards = (await link.recv(steps.CARDS)).by_party
    names, threshold = sorted(cards), _threshold(quorum, len(cards))
    posts = {name: link.post_with(name, cards[name]) for name in names}

    s, b = X25519PrivateKey.generate(), new_seed()
    public = s.public_key().public_bytes_raw()
    shares = (shamir.share(secret, threshold, len(names)) for secret in (s.private_bytes_raw(), b))
    boxes = {
        name: posts[name].close(
            Dealing(mask_key=public, key_share=k, seed_share=m).SerializeToString()
        )
        for name, k, m in zip(names, *shares, strict=True)
    }
    await link.send(steps.DEALINGS, Boxes(by_party=boxes, mask_key=public))

    received = (await link.recv(steps.DEALT)).by_party
    dealt = {name: Dealing.FromString(posts[name].open(box)) for name, box in received.items()}
    others = {name: dealing.mask_key for name, dealing in dealt.items() if name != link.name}
    masks = [(Stream(b, "own mask"), True), *_pairwise(link.name, s, others)]
    for piece in pieces(size, 8):
        await link.send(steps.MASKED, to_tensor(_masked(piece_of(piece).astype(np.uint64), masks)))
    await link.send(steps.SENT, Count(value=size))

    survivors = sorted(set((await link.recv(steps.SURVIVORS)).names) & dealt.keys())
    if len(survivors) < threshold or not ledger.admits(link.path, survivors):
        refusal = "it will not unmask too few parties, or a second set for one round"
        return await link.send(steps.REVEAL, Reveal(excuse=refusal))
    revealed = {n: d.seed_share if n in survivors else d.key_share for n, d in dealt.items()}
    return await link.send(steps.REVEAL, Reveal(shares=revealed))


async def collect(meeting: Meeting, size: int) -> tuple[Integers, list[str]]:
    """The sum, and whose vectors are in it."""
    names = sorted(meeting.present)
    meeting.quorum = _threshold(meeting.quorum, len(names))
    cards = Cards(by_party={name: meeting.called[name].card for name in names})
    dealings = await meeting.ask(steps.CARDS, lambda _: cards, steps.DEALINGS)

    total = np.zeros(size, np.uint64)

    async def add(link: Link, sent: Count) -> None:
        check_size(sent, size)
        async for piece, words in recv_pieces(link, steps.MASKED, size, np.uint64):
            total[piece] += words

    def boxes_for(name: str) -> Boxes:
        return Boxes(by_party={dealer: boxes.by_party[name] for dealer, boxes in dealings.items()})

    survivors = list(await meeting.ask(steps.DEALT, boxes_for, steps.SENT, take=add))

    async def check(_: Link, reveal: Reveal) -> None:
        if reveal.excuse:
            raise FedloomError(reveal.excuse)

    listed = Names(names=survivors)
    reveals = await meeting.ask(steps.SURVIVORS, lambda _: listed, steps.REVEAL, take=check)

    keys, masks = {name: dealings[name].mask_key for name in survivors}, Masks()
    for dealer in dealings:
        secret = shamir.recover({names.index(n): r.shares[dealer] for n, r in reveals.items()})
        if dealer in survivors:
            masks.append((Stream(secret, "own mask"), False))
        else:  # the masks that it would have added cancel those that the survivors did
            masks += _pairwise(dealer, X25519PrivateKey.from_private_bytes(secret), keys)
    await asyncio.to_thread(lambda: [_masked(total[piece], masks) for piece in pieces(size, 8)])
    return total.view(np.int64), survivors


def check_size(sent: Count, size: int) -> None:
    if sent.value != size:
        raise FedloomError(f"its update has {sent.value:,} values, and the model needs {size:,}")


def _threshold(quorum: int, parties: int) -> int:
    return max(quorum, parties // 2 + 1)


def _pairwise(name: str, s: X25519PrivateKey, others: Mapping[str, bytes]) -> Masks:
    return [
        (Stream(s.exchange(X25519PublicKey.from_public_bytes(key)), "pair mask"), name < other)
        for other, key in others.items()
    ]


def _masked(words: Words, masks: Masks) -> Words:
    for stream, is_added in masks:
        (np.add if is_added else np.subtract)(words, stream.words(len(words)), out=words)
    return words
