"""The routes of online scoring."""

from http import HTTPStatus
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from fedloom_core.link.circle import Refusal
from fedloom_server.online.cache import refusal_for
from fedloom_server.online.requests import MOST_BYTES, MOST_ROWS, Batch, OneRow
from fedloom_server.online.scoring import Scoring
from fedloom_server.web.bodies import body_of
from fedloom_server.web.errors import error_response
from fedloom_server.web.openapi import DOCUMENT, SCORE_PATH
from fedloom_server.web.page import page

PUBLIC = ("/openapi.json", "/docs")  # the same on every node, so they give nothing away


def scoring_routes(scoring: Scoring) -> list[Route]:
    async def score(request: Request) -> Response:
        try:
            asked = _parse(await body_of(request, MOST_BYTES, "send fewer rows at once"))
            rows = asked.rows if isinstance(asked, Batch) else [asked]
            model, scored = await scoring.score(request.path_params["name"], rows, asked.fallback)
        except Exception as error:
            return error_response(refusal_for(error), scoring.name)
        which = {"model": model.manifest.name, "job": model.manifest.job}
        return JSONResponse(which | ({"rows": scored} if isinstance(asked, Batch) else scored[0]))

    return [
        Route(SCORE_PATH, score, methods=["POST"]),
        Route("/openapi.json", lambda _: JSONResponse(DOCUMENT)),
        Route("/docs", lambda _: page()),
    ]


def _parse(body: bytes) -> OneRow | Batch:
    try:
        given: Any = from_json(body, allow_inf_nan=False)
    except ValueError as error:
        message = f"the request is not valid JSON ({error}); see /docs for an example"
        raise Refusal(HTTPStatus.BAD_REQUEST, message) from None
    rows = given.get("rows") if isinstance(given, dict) else None
    if isinstance(rows, list) and len(rows) > MOST_ROWS:
        message = f"a request may have {MOST_ROWS:,} rows; send fewer at once, or use `predict`"
        raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)
    try:
        return (OneRow if rows is None else Batch).model_validate(given)
    except ValidationError as error:
        raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, _complaint(error)) from None


def _complaint(error: ValidationError) -> str:
    first = error.errors()[0]
    path, cause = list(map(str, first["loc"])), first["msg"].replace("Input should", "should")
    if first["type"] == "extra_forbidden":
        cause = "there is no such field here; columns go under `values`"
    elif first["type"] == "model_type":
        cause = 'should be an object, such as {"id": ..., "values": {...}} or {"rows": [...]}'
    elif "id" in path:
        path = path[: path.index("id") + 1]
        cause = "should be text of up to 256 characters, a whole number, or a list of those"
    return f"`{'.'.join(path)}`: {cause}" if path else f"the request {cause}"
