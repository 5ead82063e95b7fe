"""`[online]` in node.toml: the scoring service."""

from fedloom_core.spec.settings import Settings


class Online(Settings):
    pass
