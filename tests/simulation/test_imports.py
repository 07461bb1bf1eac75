"""Random projects are imported, adopted without a change, and made again from the same file."""

import json
from difflib import unified_diff

import pytest

from tests.integration.importing.helpers import imported, skipped, there_and_back
from tests.integration.importing.test_whole_project import everything
from tests.integration.shop import MODULE

from .seeds import scaled
from .suites.projects import Builder, add_what_is_only_borrowed, described


def without_ids(value):
    if isinstance(value, dict):
        return {key: without_ids(item) for key, item in value.items() if key != "id"}
    return list(map(without_ids, value)) if isinstance(value, list) else value


def differences(*pictures):
    lines = (json.dumps(picture, indent=1).splitlines() for picture in pictures)
    return " ".join(" ".join(unified_diff(*lines, n=5)).split())


@pytest.mark.parametrize("number", range(scaled(12)))
@pytest.mark.parametrize("odd_names", [False, True], ids=["plain", "odd"])
def test_a_project_is_adopted_as_it_is_and_made_again(simulation, cloud, other_cloud, run_module, odd_names, number):
    for project in (cloud, other_cloud):
        add_what_is_only_borrowed(project)
    builder = Builder(cloud, simulation.random, odd_names=odd_names)
    builder.build()
    original = described(cloud, builder.chosen, with_names=not odd_names)

    arguments, why = imported(run_module), skipped(run_module)
    adoption = there_and_back(cloud, run_module, arguments)

    managed = {action["id"] for action in adoption["actions"]}
    assert everything(cloud) - managed == why.keys() & everything(cloud) and not adoption.warnings
    assert not (found := differences(original, described(cloud, builder.chosen, with_names=not odd_names))), found
    # An `id` names something of the first project, and the error for it says to drop it.
    run_module(MODULE, without_ids(arguments) if odd_names else arguments, cloud=other_cloud).ok()
    assert not (found := differences(original, described(other_cloud, builder.chosen, with_names=not odd_names))), found
