"""The OpenAPI document as a page, with a form to try it. It loads nothing from anywhere."""

import json
from collections.abc import Mapping
from html import escape

from starlette.responses import HTMLResponse

from fedloom_core.report.pages import hash_source
from fedloom_server.web.openapi import ERRORS, EXAMPLE, SCHEMAS, SCORE_PATH
from fedloom_server.web.token import TOKEN_FILE

_STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
body { max-width: 48rem; margin: 2rem auto; padding: 0 1rem }
code, pre, input, textarea, th { font: 14px/1.7 ui-monospace, monospace }
table { border-collapse: collapse; width: 100% }
th, td { border-top: 1px solid #8884; padding: .3rem 0; text-align: left; vertical-align: top }
th { width: 7rem }
label, input, textarea { display: block; box-sizing: border-box; width: 100%; margin: .3rem 0 }
pre { white-space: pre-wrap; overflow-wrap: anywhere }
"""
_SCRIPT = """
const field = (id) => document.getElementById(id);
field("send").onclick = async () => {
  try {
    const reply = await fetch(`v1/models/${encodeURIComponent(field("model").value)}/score`, {
      method: "POST",
      headers: { Authorization: `Bearer ${field("token").value.trim()}` },
      body: field("body").value,
    });
    field("reply").textContent = `${reply.status}\\n${JSON.stringify(await reply.json(), null, 2)}`;
  } catch (error) {
    field("reply").textContent = `The node did not answer: ${error.message}`;
  }
};
"""
_SECTIONS = {
    "OneRow": "A request for one row",
    "Batch": "A request for a batch",
    "OneScore": "The response for one row",
    "Scores": "The response for a batch",
    "Error": "An error",
}


def page() -> HTMLResponse:
    tables = [_table(title, _fields(name)) for name, title in _SECTIONS.items()]
    html = f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>fedloom online scoring</title><style>{_STYLE}</style>
<h1>Online scoring</h1>
<p><code>POST {SCORE_PATH}</code>, with <code>Authorization: Bearer TOKEN</code>. The model's
hosts learn each id that is asked. Programs can read <a href="openapi.json">openapi.json</a>.</p>
<h2>Try it</h2>
<label>Token, from {TOKEN_FILE} in the node's folder
<input id="token" type="password" autocomplete="off"></label>
<label>Model <input id="model"></label>
<label>Request <textarea id="body" rows="7">{json.dumps(EXAMPLE, indent=2)}</textarea></label>
<button id="send">Score</button><pre id="reply" role="status"></pre>
{"".join(tables)}{_table("Statuses", ERRORS)}
<script>{_SCRIPT}</script></html>"""
    policy = (
        f"default-src 'none'; style-src {hash_source(_STYLE)}; script-src {hash_source(_SCRIPT)}; "
        "connect-src 'self'; frame-ancestors 'none'"
    )
    return HTMLResponse(html, headers={"Content-Security-Policy": policy})


def _fields(schema: str) -> dict[str, str]:
    return {name: field["description"] for name, field in SCHEMAS[schema]["properties"].items()}


def _table(title: str, rows: Mapping[str, str]) -> str:
    cells = (
        f"<tr><th>{escape(key)}</th><td>{escape(text)}</td></tr>" for key, text in rows.items()
    )
    return f"<h2>{title}</h2><table>{''.join(cells)}</table>"
