"""The `coordinated` protocol, in the notation of `residuals`. The coordinator holds the key.

    once
        coordinator → parties     its public key
    each batch
    1   hosts → guest             [[uₚ]]
    2   guest → hosts             [[r]] = [[Σₚ uₚ]]
    3   hosts → guest             [[uₚ·r]], from which the guest forms [[Σr²]]
    4   parties → coordinator     [[Xₚᵀr + mask]], and from the guest [[Σr² + mask]]
    5   coordinator → parties     the same, decrypted; parties unmask and update

It assumes that the coordinator colludes with no party. It relays steps 1 to 3, and could decrypt
them if they were not sealed.
"""

from asyncio import to_thread
from functools import reduce
from operator import add

from fedloom_algorithms.blocks.encrypted_rows import (
    EncryptedRows,
    Messages,
    arriving,
    encrypted,
    send_all,
)
from fedloom_algorithms.blocks.opening import opened, unmask
from fedloom_algorithms.regression import steps
from fedloom_algorithms.regression.classic.residuals import (
    EXPECTED_EPOCHS,
    UNPACKED,
    loss_constant,
    own_part,
    to_gradient,
    to_loss,
)
from fedloom_algorithms.regression.task import Task
from fedloom_core.arrays import Floats, Integers
from fedloom_core.compute.executor import Executor
from fedloom_core.crypto.encryptor import Encryptor
from fedloom_core.crypto.paillier import PrivateKey, PublicKey
from fedloom_core.link.link import Link
from fedloom_core.link.steps import HOST


async def guest(link: Link, task: Task) -> None:
    key = PublicKey.from_message(await link.recv(steps.PUBLIC_KEY))
    encryptor = Encryptor(key, EXPECTED_EPOCHS * len(task.block.x))
    async for point in task.points:
        await link.lead(steps.TURN, point.name)
        scope, u = link.scope(point.name), own_part(task, point)
        r = await _residuals(scope, task.executor, encryptor, u)
        own_squares = await r.dot(u)
        host_squares = map(key.read, (await scope.gather(steps.HOST_SQUARES)).values())
        mask = key.masks(1)
        await scope.send(
            steps.MASKED_LOSS, reduce(add, host_squares, own_squares).rerandomised(mask)
        )
        gradient = await _gradient(scope, r, task.block.integers[point.rows])
        (squares,) = unmask(key, await scope.recv(steps.OPENED_LOSS), mask)
        point.answer(gradient, to_loss(task, squares) + loss_constant(task, len(u)))
    await link.lead(steps.TURN)


async def host(link: Link, task: Task) -> None:
    key = PublicKey.from_message(await link.recv(steps.PUBLIC_KEY))
    encryptor = Encryptor(key, EXPECTED_EPOCHS * len(task.block.x))
    async for point in task.points:
        scope, u = link.scope(point.name), own_part(task, point)
        await send_all(scope, steps.HOST_PART, encrypted(task.executor, encryptor, UNPACKED, u))
        r = await EncryptedRows.collect(
            task.executor, key, arriving(scope, steps.RESIDUALS), len(u)
        )
        await scope.send(steps.HOST_SQUARES, (await r.dot(u)).rerandomised())
        point.answer(await _gradient(scope, r, task.block.integers[point.rows]), 0)


async def coordinator(link: Link, key_bits: int) -> None:
    key = await to_thread(PrivateKey.generate, key_bits)
    await link.send(steps.PUBLIC_KEY, key.public_key.to_message())
    async for scope in link.follow(steps.TURN):
        for party, masked in (await scope.gather(steps.MASKED_GRADIENT)).items():
            await scope.send(steps.OPENED_GRADIENT, opened(key, masked), to=party)
        await scope.send(steps.OPENED_LOSS, opened(key, await scope.recv(steps.MASKED_LOSS)))


async def _residuals(
    scope: Link, executor: Executor, encryptor: Encryptor, u: Integers
) -> EncryptedRows:
    """Steps 1 and 2, at the guest."""
    theirs = [
        await EncryptedRows.collect(
            executor, encryptor.key, arriving(scope, steps.HOST_PART, host), len(u)
        )
        for host in scope.peers(HOST)
    ]

    async def sent() -> Messages:
        async for message in encrypted(executor, encryptor, UNPACKED, u, onto=theirs):
            await scope.send(steps.RESIDUALS, message)
            yield message

    return await EncryptedRows.collect(executor, encryptor.key, sent(), len(u))


async def _gradient(scope: Link, r: EncryptedRows, x: Integers) -> Floats:
    masks = r.key.masks(x.shape[1])
    await scope.send(steps.MASKED_GRADIENT, await to_thread((await r.dot(x)).rerandomised, masks))
    return to_gradient(unmask(r.key, await scope.recv(steps.OPENED_GRADIENT), masks))
