"""instance_with_ports, as most tests run it."""

import json

MODULE = "instance_with_ports"


class Shop:
    """Runs instance_with_ports for the deployment `shop`, by default for one small instance `web-1` on `app`."""

    def __init__(self, run_module):
        self._run_module = run_module

    @staticmethod
    def args(**options):
        naming = {} if "instances" in options else {"name": "web-1"}
        return {"deployment": "shop", **naming, "image": "lab-image", "flavor": "small", "ports": ["app"], **options}

    def present(self, *, check_mode=False, cloud=None, **options):
        return self._run_module(MODULE, self.args(**options), check_mode=check_mode, diff=True, cloud=cloud)

    def start(self, **options):
        return self._run_module.start(MODULE, self.args(**options))

    def absent(self, *, check_mode=False, cloud=None, **options):
        naming = {} if options.keys() & {"instances", "prune", "expired"} else {"name": "web-1"}
        args = {"deployment": "shop", "state": "absent", **naming, **options}
        return self._run_module(MODULE, args, check_mode=check_mode, diff=True, cloud=cloud)

    def converge(self, **options):
        return self._settle(self.present, options)

    def tear_down(self, **options):
        return self._settle(self.absent, options)

    @staticmethod
    def _settle(run, options):
        """Check mode predicts the real run without a write, and a rerun has nothing to do."""
        predicted = run(check_mode=True, **options).ok()
        real = run(**options).ok()
        again = run(**options).ok()
        assert predicted.writes == []
        assert predicted.changed and real.changed
        assert actions(predicted) == actions(real)
        assert "create" in {item["action"] for item in real["actions"]} or planned(predicted) == planned(real)
        assert not again.changed, again["diff"]
        assert again.writes == []
        return real

    def refused(self, *fragments, **options):
        result = self.present(**options)
        assert result.failed and not result.changed
        assert result.writes == []
        for fragment in fragments:
            assert fragment in result.msg
        return result


def planned(result):
    return sorted(json.dumps(action, sort_keys=True) for action in result.get("plan", {}).get("actions", ()))


def actions(result):
    return sorted((item["instance"] or "", item["action"], item["kind"], item["name"]) for item in result["actions"])
