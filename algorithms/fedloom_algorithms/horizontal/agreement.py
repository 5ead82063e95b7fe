"""One encoding for all, from masked sums: of the words that parties have, then of statistics."""

import contextlib
import json
from collections.abc import Sequence

from fedloom_algorithms.horizontal import steps
from fedloom_algorithms.horizontal.aggregation import masking, union, wide
from fedloom_algorithms.horizontal.aggregation.masking import Ledger
from fedloom_algorithms.horizontal.roll import Roll
from fedloom_algorithms.nn import statistics
from fedloom_algorithms.nn.form import Form
from fedloom_algorithms.nn.holdings import Holdings
from fedloom_algorithms.nn.schema import Schema
from fedloom_algorithms.nn.statistics import SUM_BITS, Word
from fedloom_core.errors import FedloomError
from fedloom_core.link.hub import Visit
from fedloom_core.link.inbox import Adjourned
from fedloom_core.link.link import Link
from fedloom_core.link.steps import Step
from fedloom_protos.v1.horizontal_pb2 import Description

_TABLE_CELLS = (128, 1024, 8192, 65536)  # tried in turn, until the union can be read


async def party(link: Link, own: Holdings, min_rows: int, quorum: int, ledger: Ledger) -> None:
    """A party that comes late is called to neither sum."""

    async def add(scope: Link, values: Sequence[int], bits: int) -> None:
        words = wide.split(values, bits)
        await masking.contribute(scope, len(words), words.__getitem__, quorum, ledger)

    async for scope in link.scope("words").follow(steps.TURN):
        with contextlib.suppress(Adjourned):
            form = Form.model_validate_json((await scope.recv(steps.FORM)).json)
            words = statistics.vocabulary(own.train, own.held_out, form, min_rows)
            items = [f"{column} {text}".encode() for column, text in words]
            await add(
                scope, union.table(items, int(scope.path.rpartition("/")[2])), union.CELL_BITS
            )
    async for scope in link.scope("statistics").follow(steps.TURN):
        with contextlib.suppress(Adjourned):
            told = json.loads((await scope.recv(steps.VOCABULARY)).json)
            form, listed = Form.model_validate(told["form"]), list(map(tuple, told["words"]))
            await add(scope, statistics.sums(own.train, form, listed), SUM_BITS)


async def coordinator(roll: Roll, founders: list[Visit], form: Form) -> Schema:
    async def total(
        path: str, step: Step[Description], text: str, count: int, bits: int
    ) -> list[int]:
        with roll.meeting(founders, *path.rsplit("/", 1)) as meeting:
            await meeting.gather(lambda _, link: link.send(step, Description(json=text)))
            return wide.join((await masking.collect(meeting, count * wide.limbs(bits)))[0], bits)

    for cells in _TABLE_CELLS:
        sums = await total(
            f"agree/words/{cells}", steps.FORM, form.model_dump_json(), cells, union.CELL_BITS
        )
        if (items := union.read(sums)) is not None:
            break
    else:
        raise FedloomError("the text columns have too many categories; exclude some")
    for visit in founders:
        roll.dismiss(visit, "agree/words")
    words = statistics.in_order(map(_word, items))
    told = json.dumps({"form": form.model_dump(), "words": words})
    count = statistics.count_of_sums(form, words)
    sums = await total("agree/statistics/sums", steps.VOCABULARY, told, count, SUM_BITS)
    return statistics.schema(form, words, sums)


def _word(item: bytes) -> Word:
    column, _, text = item.decode().partition(" ")
    return int(column), text
