"""Using a model that a test has just trained."""

import asyncio
import json

import fedloom
from fedloom_algorithms.registry import online_part
from fedloom_core.spec.offer import Offer
from fedloom_core.store.models import Manifest
from support.tables import read


def model_of(case, party):
    return json.loads((case.out / party / "model.json").read_text())


def predicted(case, **settings):
    out = case.folder / "new.csv"
    fedloom.predict(case.out, data=case.write("-new"), out=out, in_process=True, **settings)
    return read(out)


def scored_online(case, ids, fallback=False):
    """By the parts that nodes serve, with the hosts' answers passed by hand."""
    parts = {n: online_part(case.out / n, Manifest.load(case.out / n)) for n in case.tables}
    data = {n: parts[n].read("own", Offer(path=file)) for n, file in case.write("-new").items()}

    async def ask(asked, body):
        answers, hosts = {}, parts[case.guest].hosts
        for host in hosts:
            rows = data[host].rows[[data[host].ids.index(i) for i in asked if i in data[host].ids]]
            seeds = {other: bytes(32) for other in hosts if other != host}
            answers[host] = parts[host].answer(
                body, rows, [i in data[host].ids for i in asked], seeds
            )
        return answers

    rows = {row["id"]: row for row in case.tables[case.guest].to_dicts()}
    own = parts[case.guest].prepare(ids, [rows[key] for key in ids], fallback)
    return asyncio.run(parts[case.guest].score(own, fallback, ask))
