"""Write the stubs for the .proto files: `python protos/generate.py [OUTPUT_FOLDER]`."""

import sys
import sysconfig
from pathlib import Path

from grpc_tools import protoc

ROOT = Path(__file__).parent
SCRIPTS = Path(sysconfig.get_path("scripts"))


def generate(out: Path) -> None:
    for proto in sorted(ROOT.glob("fedloom_protos/v1/*.proto")):
        kinds = ["python", "mypy"]
        if "\nservice " in proto.read_text(encoding="utf-8"):
            kinds += ["grpc_python", "mypy_grpc"]
        plugins = [f"--plugin={SCRIPTS / f'protoc-gen-{name}'}" for name in ("mypy", "mypy_grpc")]
        outputs = [f"--{kind}_out={'quiet:' if 'mypy' in kind else ''}{out}" for kind in kinds]
        if protoc.main(["protoc", f"-I{ROOT}", *plugins, *outputs, str(proto)]):
            sys.exit(f"protoc refused {proto.name}")


if __name__ == "__main__":
    generate(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT)
