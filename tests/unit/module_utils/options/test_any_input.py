"""Whatever an option holds, a parser answers with a request or with a mistake."""

import json
from importlib import import_module
from random import Random

import pytest
import yaml

from ansible_collections.portkeeper.openstack.plugins.module_utils._base.errors import InputError
from ansible_collections.portkeeper.openstack.plugins.module_utils._options.connection import read_connection
from ansible_collections.portkeeper.openstack.plugins.module_utils._schema.option import Options, refuse_unwieldy

WORDS = (
    *("", " ", "a", "false", "true", "all", "0", "-1", "1e999", "9" * 5000, "\N{SUPERSCRIPT TWO}", "\u0663", "\ud800"),
    *("\x00", "a\nb", "a,b", "#", "a #1", "[", "{", "[]", "{}", "- ", "-\n", "a: b", "? [a]: b", "{[a]: b}", "[[a]]"),
    *("*a", "<<: a", "{<<: [a]}", "a: !!int x", "a: !!bool x", "a: !!float ''", "a: !!int ''", "a: !!map x", "a: 0x_"),
    *("a: !!str [b]", "a: !!seq x", "a: =", "a: 2020-13-45", 'a: "\\ud800"', "{1: 2, null: 3}", "a: 1\n---\nb: 2", "~"),
    *("w-[1:3]", "[1:0]", "[{]", "10.0.0.1", "10.0.0.0/24", "255.255.255.255/32", "::/0", "fe80::1%x", "%{number}"),
    *("{literal: }", "{version: 1}", '{"version": 1}', "22-", "4", "ssh-rsa", "\x1c", "absent", "released"),
)
SCALARS = (*WORDS, None, True, False, 0, -1, 22, 10**30, 1.5, float("inf"), float("nan"))
SAMPLE = 12
VALID = {
    "instance_with_ports": {"deployment": "shop", "name": "a", "image": "i", "flavor": "f", "ports": ["app"]},
    "orphan_port_cleanup": {},
    "deployment_info": {},
    "declaration_info": {"deployment": "shop"},
}


def any_value(random, option, depth=0):
    """Mostly of the documented shape, so that the options within are reached."""
    inner, draw = option.get("suboptions"), random.random()
    if draw < 0.15 and depth < 5:
        return [any_value(random, option, depth + 1) for _ in range(random.randrange(3))]
    if draw < 0.25 and depth < 5:
        return {random.choice(WORDS): any_value(random, {}, depth + 1) for _ in range(random.randrange(3))}
    if inner and draw < 0.9:
        entry = some_options(random, inner, depth + 1)
        return json.dumps(entry) if draw > 0.8 else entry
    return random.choice((*option.get("choices", ()), random.choice(SCALARS)))


def some_options(random, options, depth=0):
    chosen = random.sample(sorted(options), min(len(options), random.randint(1, 5)))
    return {key: any_value(random, options[key], depth) for key in chosen}


def plain_paths(options, wrap=lambda entry: entry):
    """For each option at any depth, a function that puts a value there."""
    for key, option in options.items():

        def place(value, key=key):
            return wrap({key: value})

        yield place
        yield from plain_paths(option.get("suboptions", {}), place)


def documented(name):
    module = import_module(f"ansible_collections.portkeeper.openstack.plugins.modules.{name}")
    return module.MODULE, yaml.safe_load(module.DOCUMENTATION)["options"]


def is_taken(module, values):
    options = Options(values)
    try:
        refuse_unwieldy(values)
        read_connection(options)
        module.parse(options)
        options.raise_problems()
    except InputError:
        return False
    except Exception as error:
        raise AssertionError(ascii(values)[:2000]) from error
    return True


@pytest.mark.parametrize("name", VALID)
def test_any_value_in_any_one_option(name):
    (module, options), random = documented(name), Random(0)
    places = list(plain_paths(options | {key: {} for key in module.all_options if key not in options}))
    taken = [
        is_taken(module, VALID[name] | place(value)) for place in places for value in random.sample(SCALARS, SAMPLE)
    ]
    assert any(taken) and not all(taken)


@pytest.mark.parametrize("name", VALID)
def test_any_values_in_several_options(name):
    (module, options), random = documented(name), Random(0)
    taken = [is_taken(module, VALID[name] | some_options(random, options)) for _ in range(20 * SAMPLE)]
    assert not all(taken)
