"""Reading a request's body, up to a limit."""

from http import HTTPStatus

from starlette.requests import ClientDisconnect, Request

from fedloom_core.link.circle import Refusal


async def body_of(request: Request, most_bytes: int, cure: str) -> bytes:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > most_bytes:
                message = f"the request is over {most_bytes >> 20} MiB; {cure}"
                raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)
    except ClientDisconnect:
        raise Refusal(HTTPStatus.BAD_REQUEST, "the request broke off; send it again") from None
    return bytes(body)
