"""Runs modules in a World, and checks after each run what must hold whatever went wrong."""

import json

from tests.integration.faults.leaks import Secrets
from tests.integration.faults.scenarios import ABSENT, INSTANCE, LENT_ADDRESS, SWEEP, leave_orphans
from tests.integration.faults.world import records_of
from tests.support import faults, quirks

# Nothing else runs in the project, so no run needs to wait and see whether a port is a rival's.
OLDER = quirks.skew_date(120)


class Trial:
    def __init__(self, world, run_module):
        self.world, self._run_module, self._proxy = world, run_module, run_module.proxy
        self.snapshot = world.start

    def _start(self, module, arguments, **options):
        text = json.dumps(arguments).replace(LENT_ADDRESS, self.world.address["floating_ip_address"])
        return self._run_module(module, json.loads(text), verbosity=4, diff=True, **options)

    def run(self, module, arguments):
        """The proxy's rules last for this one run."""
        self.snapshot = None
        self._proxy.always(OLDER)
        secrets = Secrets(self._proxy)
        result = self._start(module, arguments)
        self._proxy.clear()
        print(f"\n{module} {arguments.get('state', '')}: {result!r}", *result.writes, sep="\n  ")
        secrets.assert_not_in(result.output + result.log)
        self.snapshot = self.world.check_harmless(result.writes)
        return result

    def prepare(self, scenario):
        self.snapshot = None
        if scenario.standing:
            self._start(INSTANCE, scenario.standing).ok()
        if scenario.meddling:
            scenario.meddling(self.world.cloud)
        if scenario is SWEEP:
            leave_orphans(self.world.cloud)

    def play(self, scenario):
        """Return the result, and the writes that the scenario is about."""
        trigger = scenario.trigger and self._proxy.on(scenario.trigger, faults.refuse(403))
        result = self.run(scenario.module, scenario.arguments)
        return result, result.writes[result.writes.index(trigger.hits[0]) + 1 :] if trigger else result.writes

    def assert_state(self, lines):
        assert self.world.describe(self.snapshot) == sorted(lines)

    @property
    def as_it_began(self):
        return self.snapshot == self.world.start

    def tear_down(self):
        if not self.as_it_began:
            self.run(INSTANCE, ABSENT).ok()
        assert self.snapshot == self.world.start

    def assert_teardown_would_take_everything(self):
        actions = self._start(INSTANCE, ABSENT, check_mode=True).ok()["actions"]
        ours = records_of(self.snapshot).keys() - records_of(self.world.start).keys()
        named = {action["id"] for action in actions if action["action"] == "delete"}
        assert named <= ours
        # What a killed run had asked to delete may have gone since.
        assert named == ours or not (ours - named).intersection(records_of(self.world.cloud.snapshot()))
