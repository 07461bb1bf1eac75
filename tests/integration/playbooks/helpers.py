import json
import re

import yaml

from tests.support.runs import ROOT

SMALL = {"image": "lab-image", "flavor": "small", "ports": ["app"]}
WITH_STATS = {"ANSIBLE_SHOW_CUSTOM_STATS": "true"}


def shop(**variables):
    variables = {"deployment": "shop", "defaults": SMALL, **variables}
    return {f"portkeeper_{name}": value for name, value in variables.items()}


def leftover(cloud, owner):
    """A port as a killed run leaves it, or as a run in progress has just made it."""
    return cloud.create_port(name=owner, description=f"portkeeper/1 {owner}")


def names(records):
    return sorted(record["name"] for record in records)


def stats(result):
    return json.loads(result.stdout.partition("RUN:")[2])


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.MULTILINE | re.DOTALL)


def examples(page):
    """A page's YAML examples, by the comment on their first line."""
    return {block.partition("\n")[0].removeprefix("# "): block for block in blocks(page, "yaml")}


def write_playbook(directory, tasks, *later_plays, **keywords):
    path = directory / "playbook.yml"
    play = {"hosts": "localhost", "gather_facts": False, "tasks": tasks, **keywords}
    path.write_text(yaml.safe_dump([play, *later_plays]))
    return path


def role(name, **variables):
    return {"ansible.builtin.include_role": {"name": f"portkeeper.openstack.{name}"}, "vars": variables}
