"""`paillier` aggregation, in which the coordinator sees no update and no model.

    parties → C     [[update]], packed, under a key that they all hold
    C → one party   [[Σ updates]], and the sealed state of the server's optimiser
    that party      decrypts, takes the server's step, and seals the result
    C               keeps the sealed model, and hands it out at the next round

The sum's randomiser is a product of fresh ones and depends on no secret, so a short one renews it.
A party that lacks the key gets it in a box from one that has it.
"""

import asyncio
from pathlib import Path

import numpy as np

from fedloom_algorithms.horizontal import steps
from fedloom_algorithms.horizontal.aggregation.masking import check_size
from fedloom_algorithms.horizontal.options import Options
from fedloom_algorithms.horizontal.server import State, advance, moments_size
from fedloom_algorithms.horizontal.update import FIGURES, Tally, dequantise, quantise
from fedloom_core.arrays import Octets, Singles
from fedloom_core.crypto import boxes
from fedloom_core.crypto.encryptor import Encryptor
from fedloom_core.crypto.packing import Packing
from fedloom_core.crypto.paillier import Ciphertexts, PrivateKey, PublicKey
from fedloom_core.crypto.seeds import derive
from fedloom_core.errors import FedloomError
from fedloom_core.link.link import Link
from fedloom_core.link.meeting import Meeting
from fedloom_core.link.vectors import recv_vector, send_vector
from fedloom_core.store.files import write_private
from fedloom_protos.v1.bodies_pb2 import Count, PaillierKey
from fedloom_protos.v1.horizontal_pb2 import Boxes, Cards, Figures, KeyGift, Layout

_PLAINTEXTS_AT_ONCE = 1000
_EXPECTED_ROUNDS = 20


def _packing(options: Options) -> Packing:
    return Packing.holding(2**63 - 1, 1 << options.key_bits - 1)


def _plaintexts(layout: Layout, options: Options) -> int:
    return -(-(layout.size + FIGURES) // _packing(options).slots)


def _parts(layout: Layout, options: Options) -> range:
    return range(0, _plaintexts(layout, options), _PLAINTEXTS_AT_ONCE)


def _sealed_size(values: int) -> int:
    return 4 * values + boxes.OVERHEAD


class Contributor:
    def __init__(self, options: Options, layout: Layout, folder: Path) -> None:
        self._options, self._layout, self._file = options, layout, folder / "paillier.key"
        self._secret = b""
        self._weights: Singles | None = None
        if self._file.exists():
            self._adopt(self._file.read_bytes())

    async def open(self, link: Link) -> None:
        held = self._key.public_key.to_message() if self._secret else PaillierKey()
        await link.send(steps.OWN_KEY, held)
        lacking = (await link.recv(steps.CARDS)).by_party
        if lacking and not self._secret:
            key = await asyncio.to_thread(PrivateKey.generate, self._options.key_bits)
            self._adopt(key.to_text().encode())
        closed = {
            name: link.post_with(name, card).close(self._secret) for name, card in lacking.items()
        }
        await link.send(steps.KEY_BOXES, Boxes(by_party=closed))
        if (gift := await link.recv(steps.KEY_GIFT)).box:
            self._adopt(link.post_with(gift.giver, gift.card).open(gift.box))
        await link.send(steps.OWN_KEY, self._key.public_key.to_message())

    async def model(self, link: Link) -> Singles:
        sealed = await recv_vector(link, steps.MODEL, _sealed_size(self._layout.size), np.uint8)
        self._weights = self._unseal(sealed)
        return self._weights

    async def contribute(self, link: Link, vector: Singles) -> None:
        packing, parts = _packing(self._options), _parts(self._layout, self._options)
        rows = np.pad(vector, (0, -len(vector) % packing.slots)).reshape(-1, packing.slots)
        for first in parts:
            packed = packing.pack_rows(quantise(rows[first : first + parts.step]))
            await link.send(
                steps.ENCRYPTED, await asyncio.to_thread(self._encryptor.encrypt, packed)
            )
        await link.send(steps.SENT, Count(value=len(vector)))

        # All wait here, but only one is given the sum.
        words = []
        for _ in parts:
            opened = await asyncio.to_thread(self._key.open, await link.recv(steps.ENCRYPTED_SUM))
            words.append(packing.unpack_rows(list(map(self._key.public_key.centre, opened))))
        total, state = dequantise(np.concatenate(words).ravel()[: len(vector)]), None
        if self._weights is not None:
            size = _sealed_size(moments_size(self._layout, self._options))
            state = State(
                self._weights, self._unseal(await recv_vector(link, steps.MOMENTS, size, np.uint8))
            )
        state, tally = advance(state, total, self._layout, self._options)
        for part in state:
            sealed = boxes.close(derive(self._secret, "model"), part.tobytes())
            await send_vector(link, steps.NEW_STATE, np.frombuffer(sealed, np.uint8))
        await link.send(steps.FIGURES, Figures(values=tally))

    def _adopt(self, secret: bytes) -> None:
        write_private(self._file, secret)
        self._secret, self._key = secret, PrivateKey.from_text(secret.decode())
        expected = _EXPECTED_ROUNDS * _plaintexts(self._layout, self._options)
        self._encryptor = Encryptor(self._key, expected)

    def _unseal(self, sealed: Octets) -> Singles:
        return np.frombuffer(boxes.open_(derive(self._secret, "model"), sealed.tobytes()), "<f4")


class Keeper:
    def __init__(self, options: Options, layout: Layout, folder: Path) -> None:
        self._options, self._layout, self._file = options, layout, folder / "paillier.public"
        self._encryptor: Encryptor | None = None

    async def open(self, meeting: Meeting, state: State | None) -> None:
        held = await meeting.gather(lambda _, link: link.recv(steps.OWN_KEY))
        wanted = PaillierKey.FromString(self._file.read_bytes()) if state else None
        holders = [name for name, key in held.items() if key == wanted]
        if state and not holders:
            raise FedloomError("none of the parties that hold the model's key is connected")
        giver = (holders or list(held))[0]
        lacking = {n: meeting.called[n].card for n in held if n not in (giver, *holders)}
        given = await meeting.ask(
            steps.CARDS,
            lambda name: Cards(by_party=lacking if name == giver else {}),
            steps.KEY_BOXES,
        )
        if giver not in given:
            raise FedloomError(f"{giver} left before it had passed on the model's key")
        card, closed = meeting.called[giver].card, given[giver].by_party
        keys = await meeting.ask(
            steps.KEY_GIFT,
            lambda n: KeyGift(giver=giver, card=card, box=closed.get(n, b"")),
            steps.OWN_KEY,
        )
        if not (state and self._encryptor):
            write_private(self._file, (key := next(iter(keys.values()))).SerializeToString())
            expected = _EXPECTED_ROUNDS * _plaintexts(self._layout, self._options)
            self._encryptor = Encryptor(PublicKey.from_message(key), expected)

    async def advance(
        self, meeting: Meeting, state: State | None
    ) -> tuple[State, Tally, list[str]]:
        encryptor, layout = self._encryptor, self._layout
        assert encryptor
        sums: dict[int, Ciphertexts] = {}

        async def add(link: Link, sent: Count) -> None:
            check_size(sent, layout.size + FIGURES)
            for first in _parts(layout, self._options):
                part = encryptor.key.read(await link.recv(steps.ENCRYPTED))
                sums[first] = sums[first] + part if first in sums else part

        async def have_opened(_: str, link: Link) -> tuple[State, Tally]:
            for part in sums.values():
                fresh = await asyncio.to_thread(encryptor.encrypt, [0] * len(part), onto=part)
                await link.send(steps.ENCRYPTED_SUM, fresh)
            if state:
                await send_vector(link, steps.MOMENTS, state.moments)
            sizes = map(_sealed_size, (layout.size, moments_size(layout, self._options)))
            sealed = [await recv_vector(link, steps.NEW_STATE, size, np.uint8) for size in sizes]
            return State(*sealed), Tally(*(await link.recv(steps.FIGURES)).values)

        parties = list(await meeting.gather(lambda _, link: link.recv(steps.SENT), add))
        meeting.quorum = 1  # the sum is made; any one of them can open it
        while not (opened := await meeting.gather(have_opened, among=list(meeting.present)[:1])):
            pass
        return *next(iter(opened.values())), parties
