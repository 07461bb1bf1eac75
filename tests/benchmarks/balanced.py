"""The case of a fleet behind a load balancer."""

from .bench import Bench, expect
from .contenders import FLOOR, OURS
from .floor import TCP_PORTS


def balanced(bench: Bench) -> None:
    count = bench.sizes.few
    for who in bench.turns(FLOOR, OURS):
        bench.reset()
        run = bench.run(bench.contenders.balanced(who, count, bench.flavor))
        bench.expect_instances(count)
        states = [balancer["provisioning_status"] for balancer in bench.api.list("load_balancer")]
        expect("load balancers", states, ["ACTIVE"])
        pools = [(len(pool["members"]), bool(pool["healthmonitor_id"])) for pool in bench.api.list("pool")]
        expect("members and monitors", pools, [(count, True)] * len(TCP_PORTS))
        bench.record("balanced", count, who, run)
