"""Functions that a node's owner has registered as `module:function`. No job can name one."""

import importlib
import inspect
import sys
from annotationlib import Format
from pathlib import Path
from typing import Any

from fedloom_core.errors import FedloomError


def call(reference: str, folder: Path, *arguments: object) -> Any:
    """A function with no parameters is called with none."""
    module, _, name = reference.partition(":")
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        function = getattr(importlib.import_module(module), name)
        # Annotations may name what is imported only for type checkers.
        signature = inspect.signature(function, annotation_format=Format.STRING)
        return function(*arguments[: len(signature.parameters)])
    except Exception as error:
        raise FedloomError(
            "a function that its owner registered failed; the owner must correct it",
            detail=f"{reference}, looked for in {folder}: {type(error).__name__}: {error}",
        ) from error
