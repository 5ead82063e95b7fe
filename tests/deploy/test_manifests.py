"""Files that cannot run here, checked by the programs that would read them."""

import shlex
import subprocess
import sys
import tarfile
from pathlib import Path

import kubernetes_validate
import pytest
import typer.main
import yaml

from fedloom.cli import app
from support.composed import DEPLOY, installed, services

KINDS = ["coordinator", "node"]


def check_usage(words):
    """Raises unless `fedloom` would accept these words."""
    typer.main.get_command(app).commands[words[0]].make_context(words[0], words[1:])


def pod_of(kind):
    manifest = yaml.safe_load((DEPLOY / "kubernetes" / kind / "statefulset.yaml").read_text())
    return manifest["spec"]["template"]["spec"]


def test_promtool_passes_the_rules_and_each_fires_only_in_trouble():
    for words in (
        ["check", "config", "--lint-fatal", DEPLOY / "prometheus" / "prometheus.yml"],
        ["test", "rules", Path(__file__).with_name("alerts_test.yml")],
    ):
        subprocess.run([installed("promtool"), *words], check=True)


def test_no_two_nodes_share_a_network_or_a_volume():
    nodes = [each for each in services().values() if (each["command"] or [""])[0] == "node"]
    networks = [name for node in nodes for name in node["networks"]]
    volumes = [volume["source"] for node in nodes for volume in node["volumes"]]
    assert len(nodes) == len(set(networks)) == len(networks) == len(set(volumes)) == 3
    assert not any("ports" in node for node in nodes)


@pytest.mark.parametrize("kind", KINDS)
def test_systemd_accepts_the_unit(kind, tmp_path):
    text = (DEPLOY / "systemd" / f"fedloom-{kind}.service").read_text()
    (start,) = (line for line in text.splitlines() if line.startswith("ExecStart="))
    check_usage(shlex.split(start)[1:-1])
    unit = tmp_path / f"fedloom-{kind}.service"
    unit.write_text(text.replace("/opt/fedloom", sys.prefix))
    verdict = subprocess.run([installed("systemd-analyze"), "verify", unit], capture_output=True)
    assert verdict.returncode == 0 and unit.name.encode() not in verdict.stderr, verdict.stderr


@pytest.mark.parametrize("kind", KINDS)
def test_kubernetes_manifests_fit_the_schema_and_the_commands(kind):
    folder = DEPLOY / "kubernetes" / kind
    for name in yaml.safe_load((folder / "kustomization.yaml").read_text())["resources"]:
        manifest = yaml.safe_load((folder / name).read_text())
        kubernetes_validate.validate(manifest, kubernetes_validate.latest_version(), strict=True)
    (container,) = pod_of(kind)["containers"]
    check_usage(container["args"])
    for probe in ("readinessProbe", "livenessProbe"):
        check_usage(container[probe]["exec"]["command"][1:])


@pytest.mark.parametrize("kind", KINDS)
def test_a_pod_unpacks_its_folder_only_once(kind, tmp_path):
    (key := tmp_path / "member.key").write_text("first")
    with tarfile.open(tmp_path / "folder.tar.gz", "w:gz") as archive:
        archive.add(key, key.name)
    (unpack,) = pod_of(kind)["initContainers"]
    words = [word.replace("/etc/fedloom/seed", str(tmp_path)) for word in unpack["command"]]
    subprocess.run(words, cwd=tmp_path, check=True)
    unpacked = tmp_path / kind / key.name
    assert unpacked.read_text() == "first"
    unpacked.write_text("renewed")
    subprocess.run(words, cwd=tmp_path, check=True)
    assert unpacked.read_text() == "renewed"
