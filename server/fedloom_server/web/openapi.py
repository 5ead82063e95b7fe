"""The OpenAPI document. Requests are described by the very models that check them."""

from typing import Any

from pydantic.json_schema import models_json_schema

from fedloom_server.online.requests import MOST_BYTES, MOST_ROWS, Batch, OneRow

SCORE_PATH = "/v1/models/{name}/score"
EXAMPLE = {"id": "c-1042", "values": {"age": 41, "region": "north"}}
ERRORS = {
    "400": "The body is not JSON.",
    "401": "The token is missing or wrong.",
    "403": "A party's settings do not allow it. The error names the line that would.",
    "404": "A party has no such model.",
    "409": "A party's part is damaged, or comes from another training.",
    "410": "A party has retired the model.",
    "413": f"The body is over {MOST_BYTES >> 20} MiB, or has over {MOST_ROWS:,} rows.",
    "422": "A field or a value is wrong. No host was asked.",
    "429": "A host's quota is spent. Retry-After says for how many seconds.",
    "503": "A host or the coordinator is down, or a party cannot read its data yet.",
}


def _field(kind: str | list[str], description: str) -> dict[str, Any]:
    return {"type": kind, "description": description}


def _named(name: str) -> dict[str, str]:
    return {"$ref": f"#/components/schemas/{name}"}


def _content(*names: str, **more: Any) -> dict[str, Any]:
    return {"application/json": {"schema": {"oneOf": list(map(_named, names))}, **more}}


_MODEL = {
    "model": _field("string", "The model's name."),
    "job": _field("string", "The job that trained the version which gave these scores."),
}
_SCORE = {
    "id": _field(["string", "integer", "array", "null"], "As it was sent."),
    "points": _field(["number", "null"], "Only from a scorecard."),
    "reasons": _field("array", "From a scorecard with `reasons`: the columns that cost most."),
    "score": _field(
        ["number", "null"],
        "The positive class's probability, or the amount; null if a party lacks the id. "
        "With over two classes there is a score_CLASS for each instead.",
    ),
    "fallback": _field("boolean", "Whether the score comes from your own model alone."),
    "note": _field(["string", "null"], "Why there is no score, or no joint one."),
}
_ROWS = {"rows": _field("array", "In the request's order.") | {"items": _named("Score")}}
_ERROR = {
    "error": _field("string", "The party, the cause and the cure."),
    "party": _field("string", "Whose node or settings it concerns."),
    "detail": _field("string", "The cells at fault, if they are your own."),
}
_REQUESTS = models_json_schema(
    [(OneRow, "validation"), (Batch, "validation")], ref_template="#/components/schemas/{model}"
)[1]["$defs"]
SCHEMAS: dict[str, Any] = _REQUESTS | {
    "OneScore": {"type": "object", "properties": _MODEL | _SCORE, "required": ["job", "id"]},
    "Scores": {"type": "object", "properties": _MODEL | _ROWS, "required": ["job", "rows"]},
    "Score": {"type": "object", "properties": _SCORE},
    "Error": {"type": "object", "properties": _ERROR, "required": ["error", "party"]},
}
_NAME = {"name": "name", "in": "path", "required": True, "schema": {"type": "string"}}
_OPERATION = {
    "operationId": "score",
    "summary": "Score one row, or a batch. The model's hosts learn the ids.",
    "parameters": [_NAME | {"description": "The model's name, or the id of its job."}],
    "requestBody": {"required": True, "content": _content("OneRow", "Batch", example=EXAMPLE)},
    "responses": {
        "200": {"description": "The scores.", "content": _content("OneScore", "Scores")},
        **{
            code: {"description": why, "content": _content("Error")} for code, why in ERRORS.items()
        },
    },
}
DOCUMENT = {
    "openapi": "3.1.0",
    "info": {"title": "fedloom online scoring", "version": "1"},
    "paths": {SCORE_PATH: {"post": _OPERATION}},
    "security": [{"token": []}],
    "components": {
        "schemas": SCHEMAS,
        "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
    },
}
