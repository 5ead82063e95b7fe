"""A mapped port, which can hold all bytes back:  forwarder.py HOST:PORT HOST:PORT SECONDS

It stands in for netem, which many kernels lack. The delay applies in each direction.
"""

import asyncio
import contextlib
import sys
import time


async def carry(reader, writer, delay):
    on_the_way = asyncio.Queue(256)

    async def take():
        with contextlib.suppress(OSError):
            while data := await reader.read(1 << 18):
                await on_the_way.put((time.monotonic() + delay, data))
        await on_the_way.put(None)

    taking = asyncio.create_task(take())
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while piece := await on_the_way.get():
            await asyncio.sleep(piece[0] - time.monotonic())
            writer.write(piece[1])
            await writer.drain()
    taking.cancel()


async def forward(source, target, delay):
    async def connect(reader, writer):
        with contextlib.suppress(OSError), contextlib.closing(writer):
            answers, onward = await asyncio.open_connection(*target.split(":"), limit=1 << 20)
            await asyncio.gather(carry(reader, onward, delay), carry(answers, writer, delay))

    server = await asyncio.start_server(connect, *source.split(":"), limit=1 << 20)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(forward(sys.argv[1], sys.argv[2], float(sys.argv[3])))
