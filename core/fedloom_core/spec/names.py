"""Names that become folders, and so can never be paths."""

import re
import secrets
import time

COORDINATOR = "coordinator"
AUTHORITY = "authority"


def party_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,39}", name):
        raise ValueError(
            f"`{name}` cannot name a party; use up to 40 letters (a to z), digits, - and _, "
            "starting with a letter"
        )
    if name.lower() in (COORDINATOR, AUTHORITY):
        raise ValueError(f"`{name}` is reserved; give the party another name")
    return name


def distinct_parties(names: list[str]) -> list[str]:
    if len({name.lower() for name in names}) < len(names):
        raise ValueError("two parties have the same name; rename one")
    return names


def model_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_.-]{0,63}", name):
        raise ValueError(
            f"`{name}` cannot name a model; use up to 64 letters (a to z), digits, ., - and _, "
            "starting with a letter"
        )
    return name


def new_job_id() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(3)}"


def job_id(text: str) -> str:
    if not re.fullmatch(r"\d{8}-\d{6}-[0-9a-f]{6}", text):
        raise ValueError(f"`{text}` is not a job's id; `fedloom jobs` lists them")
    return text
