"""Filling in the templates. Every value is escaped: only the stylesheet goes in as it is."""

import base64
import hashlib
import re
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from fedloom_core.report.exhibits import Badge, Bar, Link
from fedloom_core.report.plotting import plot
from fedloom_core.report.wording import spelt


def render(template: str, **values: object) -> str:
    return environment().get_template(template).render(values)


@cache
def environment() -> Environment:
    """Its `exhibits.html` has a macro for each exhibit, which `stylesheet` styles in `.fedloom`."""
    made = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,  # a worker renders once, so compiling is most of its cost
    )
    stylesheet = (files(__package__) / "templates" / "style.css").read_text(encoding="utf-8")
    made.globals |= {"stylesheet": Markup(stylesheet), "policy": _policy(stylesheet)}
    made.filters |= {"plot": plot, "spelt": spelt, "with_code": _with_code}
    made.tests["bar"] = lambda cell: isinstance(cell, Bar)
    made.tests["link"] = lambda cell: isinstance(cell, Link)
    made.tests["badge"] = lambda cell: isinstance(cell, Badge)
    return made


def hash_source(text: str) -> str:
    """How a Content-Security-Policy names one inline stylesheet or script."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _policy(stylesheet: str) -> str:
    """The browser may apply this one stylesheet, and may run, load and send nothing."""
    style = hash_source(stylesheet)
    return f"default-src 'none'; style-src {style}; base-uri 'none'; form-action 'none'"


def _with_code(text: str) -> Markup:
    parts = re.split(r"`([^`]+)`", text)
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(part) if k % 2 else part for k, part in enumerate(parts))
