"""A host's variables and its task, without a playbook."""

from types import SimpleNamespace

from ansible.errors import AnsibleUndefinedVariable

from ansible_collections.portkeeper.openstack.plugins.plugin_utils._variables import HostVariables

UNSET = "{{ unset }}"
OMIT = "__omit_place_holder__"


def template(value):
    if UNSET in str(value):
        raise AnsibleUndefinedVariable("'unset' is undefined")
    return value


def task(**attributes):
    """It is alone in its play, and inherits nothing."""
    defaults = {
        "check_mode": False,
        "variables": {"inventory_hostname": "localhost"},
        "play": SimpleNamespace(hosts_without_limit=list, is_the_whole_run=False),
        "templater": lambda _variables: template,
        "inherited": lambda _keyword: [],
        "environment": dict,
        "loops": list,
    }
    return SimpleNamespace(**defaults | attributes)


def host(**options):
    variables = {f"portkeeper_{option}": value for option, value in options.items()}
    return HostVariables(task(), {"inventory_hostname": "localhost", "omit": OMIT, **variables})
