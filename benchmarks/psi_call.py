"""A PSI of FOLDER/0.csv and FOLDER/1.csv, in one process: `PYTHON psi_call.py PROTOCOL FOLDER`."""

import os
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def ours() -> Callable[[], int]:
    """CSV in to CSV out, with sealed messages. A tiny job first loads every module."""
    import fedloom

    Path("tiny.csv").write_text("id\nid-1\n")
    tiny = {f"parties.{party}.data": "tiny.csv" for party in ("bank", "telco")}
    fedloom.run("job.toml", "tiny", in_process=True, changes=tiny)
    return lambda: fedloom.run("job.toml", "in-process", in_process=True).rows


def secretflow(protocol: str) -> Callable[[], int]:
    """Two threads over its in-memory link, CSV in to CSV out."""
    from spu import psi
    from spu.libspu import link

    kinds, curves = psi.PsiProtocol, psi.EllipticCurveType
    chosen = psi.PsiProtocolConfig(
        protocol=kinds.PROTOCOL_RR22 if protocol == "RR22" else kinds.PROTOCOL_ECDH,
        receiver_rank=0,
        broadcast_result=True,
        ecdh_params=psi.EcdhParams(
            curve=curves.CURVE_FOURQ if protocol == "FourQ" else curves.CURVE_25519
        ),
    )
    parties = link.Desc()
    parties.recv_timeout_ms = 600_000
    for rank in range(2):
        parties.add_party(f"p{rank}", f"thread_{rank}")

    def party(rank: int) -> int:
        given, out = (str(Path(f"{name}{rank}.csv").resolve()) for name in ("", "found"))
        config = psi.PsiExecuteConfig(
            protocol_conf=chosen,
            input_params=psi.InputParams(path=given, selected_keys=["id"], keys_unique=True),
            output_params=psi.OutputParams(path=out),
        )
        return psi.psi_execute(config, link.create_mem(parties, rank)).intersection_count

    return lambda: min(ThreadPoolExecutor(2).map(party, range(2)))


def openmined() -> Callable[[], int]:
    """On one core, from lists in memory. Only the client gets the result."""
    import private_set_intersection.python as psi

    asked, held = (Path(f"{rank}.csv").read_text().split()[1:] for rank in range(2))

    def run() -> int:
        client, server = psi.client.CreateWithNewKey(True), psi.server.CreateWithNewKey(True)
        setup = server.CreateSetupMessage(0.0, len(asked), held, psi.DataStructure.RAW)
        answer = server.ProcessRequest(client.CreateRequest(asked))
        return len(client.GetIntersection(setup, answer))

    return run


if __name__ == "__main__":
    os.chdir(sys.argv[2])
    run = {"fedloom": ours, "P-256": openmined}.get(sys.argv[1], lambda: secretflow(sys.argv[1]))()
    wall, cpu = time.perf_counter(), time.process_time()
    found = run()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    mib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"\nRESULT found={found} wall={wall:.2f} cpu={cpu:.1f} mib={mib:.0f}", flush=True)
