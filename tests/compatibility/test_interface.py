"""Nothing that a playbook written for a release can name has gone."""

import lzma
import re
import subprocess

import pytest
import yaml

from tests.compatibility import releases
from tests.docs.sources import ROOT, everything

CHANGED_DEFAULTS = {
    # It has gained kinds that only a newer selector examines.
    (
        "module orphan_port_cleanup option.resources defaults to "
        "['ports', 'security_groups', 'floating_ips', 'trunks', 'volumes']"
    ),
    # The changelog of 2.0.0 has the steps for these.
    "module orphan_port_cleanup option.min_age defaults to 10m",
    "module instance_with_ports option.on_drift defaults to warn",
}


def fields(documented, path):
    for name, field in (documented or {}).items():
        yield f"{path}.{name}"
        yield from (f"{path}.{alias}" for alias in field.get("aliases", ()))
        yield from (f"{path}.{name}={choice}" for choice in field.get("choices", ()))
        yield f"{path}.{name} defaults to {field.get('default')}"
        if not field.get("required"):
            yield f"{path}.{name} is optional"
        yield from fields(field.get("suboptions") or field.get("contains"), f"{path}.{name}")


def interface(root):
    names = {f"playbook {path.stem}" for path in root.glob("playbooks/*.yml")}
    for item in everything(root):
        title = f"{item.kind} {item.name}"
        names |= {title, *fields(item.options, f"{title} option"), *fields(item.returns, f"{title} result")}
    for path in root.glob("roles/*/tasks/*.yml"):
        names.update(re.findall(r"\b(portkeeper_result\w*):|register: (portkeeper_\w+)", path.read_text()))
    groups = yaml.safe_load((root / "meta/runtime.yml").read_text())["action_groups"]
    return names | {f"group {group} {module}" for group, modules in groups.items() for module in modules}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    return interface(releases.unpack(releases.FIRST, tmp_path_factory.mktemp("released")))


def test_no_option_result_variable_or_playbook_has_gone(released):
    assert released >= {
        "playbook teardown",
        "module instance_with_ports option.ports.floating_ip.address",
        "module instance_with_ports result.instances.ports.ipv6",
        "module orphan_port_cleanup option.cacert",
        "role cleanup option.portkeeper_cleanup_approved",
        ("portkeeper_result_orphans", ""),
    }
    assert released - interface(ROOT) == CHANGED_DEFAULTS


def test_nothing_new_is_required(released):
    names = (name for name in interface(ROOT) - released if isinstance(name, str) and " defaults to " in name)
    new = {name.partition(" defaults to ")[0] for name in names}
    today = interface(ROOT)
    # A module, role or option that is itself new may require what it likes.
    within_the_old = {name for name in new if name.rpartition(".")[0].removesuffix(" option") in released}
    assert within_the_old
    assert {name for name in within_the_old if f"{name} is optional" not in today} == set()


@pytest.mark.parametrize("commit", [releases.FIRST, releases.SECOND])
def test_the_archive_is_that_commit(commit):
    packed = lzma.decompress(releases.archive(commit).read_bytes())
    named = subprocess.run(["git", "get-tar-commit-id"], input=packed, capture_output=True, check=True).stdout
    assert named.decode().startswith(commit)
