"""This family's part, for the node's online service."""

from pathlib import Path

from fedloom_algorithms.regression.model import ModelPart
from fedloom_algorithms.vertical.online import Guest, Host, serving
from fedloom_core.store.models import Manifest


def load(folder: Path, manifest: Manifest) -> Guest | Host:
    return serving(ModelPart.load(folder), manifest)
