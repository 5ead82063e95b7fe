"""The one shape of an error over HTTP."""

from starlette.responses import JSONResponse

from fedloom_core.link.circle import Refusal


def error_response(refusal: Refusal, own_name: str) -> JSONResponse:
    """The caller is the node's owner, who may see the detail. A partner's refusal has none."""
    party = refusal.party or own_name
    body = {"error": f"{party}: {refusal.message}", "party": party}
    headers = {"Retry-After": str(refusal.retry_seconds)} if refusal.retry_seconds else None
    detail = {"detail": refusal.detail} if refusal.detail else {}
    return JSONResponse(body | detail, refusal.status, headers)
