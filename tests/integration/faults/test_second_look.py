"""Whatever changes hands between the plan and its deletion stays."""

import pytest

from tests.integration.cleanup import helpers as plant
from tests.integration.faults.scenarios import ABSENT, CLEANUP, INSTANCE, SWEEP_ALL
from tests.support import faults


@pytest.mark.parametrize(
    ("module", "arguments"), [(INSTANCE, ABSENT), (CLEANUP, SWEEP_ALL)], ids=["teardown", "cleanup"]
)
def test_what_is_taken_over_during_a_removal_stays(cloud, proxy, run, module, arguments):
    own = plant.mark("shop/web-1")
    cloud.create_floating_ip(description=own)
    port, group = cloud.create_port(description=own), plant.group(cloud, "shop-web-1", own)
    volume = plant.volume(cloud, "shop/web-1")

    def take_over(_request):
        cloud.update("port", port["id"], description="mine now")
        cloud.update("security_group", group["id"], description="mine now")
        cloud.request("PUT", "cinder", f"/volumes/{volume['id']}/metadata", {"metadata": {}})

    proxy.on("DELETE /floatingips/*", faults.before(take_over))
    result = run(arguments, module)
    assert plant.remaining(cloud) == plant.ids(port, group, volume)
    assert len(result.writes) == 1
