"""Every call to the coordinator, whatever its service, must come from a key that it has pinned.

TLS shows only that the authority signed the key. That is still so after a member is removed, and
it is so for any key that the authority's holder makes.
"""

import asyncio
import contextlib
import inspect
from collections.abc import Awaitable, Callable
from typing import Any

import grpc
from cryptography import x509

from fedloom_core.errors import FedloomError
from fedloom_core.identity.credentials import Credentials, name_in
from fedloom_core.identity.pins import Unconfirmed, fingerprint

Context = grpc.aio.ServicerContext[Any, Any]
_KINDS = ("unary_unary", "unary_stream", "stream_unary", "stream_stream")


def callers_key(context: Context) -> tuple[str, str]:
    """The name and the fingerprint in the certificate that TLS has checked."""
    pem = next(iter(context.auth_context()["x509_pem_cert"]))
    certificate = x509.load_pem_x509_certificate(pem)
    return name_in(certificate), fingerprint(certificate.public_key())


class Doorkeeper(grpc.aio.ServerInterceptor):
    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials

    async def intercept_service(
        self,
        continuation: Callable[[grpc.HandlerCallDetails], Awaitable[Any]],
        handler_call_details: grpc.HandlerCallDetails,
    ) -> Any:
        """The caller is known only inside a handler, so each is wrapped."""
        if (handler := await continuation(handler_call_details)) is None:
            return None
        (kind,) = (kind for kind in _KINDS if getattr(handler, kind))
        return handler._replace(**{kind: self._guarded(getattr(handler, kind))})

    def _guarded(self, serve: Callable[..., Any]) -> Callable[..., Any]:
        async def answer(request: Any, context: Context) -> Any:
            await self._check(context)
            return await serve(request, context)

        async def stream(request: Any, context: Context) -> None:
            await self._check(context)
            async with contextlib.aclosing(serve(request, context)) as replies:
                async for reply in replies:
                    try:
                        await context.write(reply)
                    except grpc.aio.InternalError:  # the caller left; gRPC would log a traceback
                        raise asyncio.CancelledError from None

        return stream if inspect.isasyncgenfunction(serve) else answer

    async def _check(self, context: Context) -> None:
        try:
            self._credentials.check_pinned(*callers_key(context))
        except Unconfirmed as error:
            why = f"it is not a member, or was removed: {error.message}"
            await context.abort(grpc.StatusCode.PERMISSION_DENIED, why)
        except FedloomError as error:  # nodes try again until the coordinator's file is mended
            await context.abort(grpc.StatusCode.UNAVAILABLE, error.message)
