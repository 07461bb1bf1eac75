"""What a rerun costs with Ansible, the SDK and the cloud alone. It starts with the collection's shortcuts."""

import atexit
import gc
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase

gc.set_threshold(500_000)
atexit.register(gc.freeze)


class ActionModule(ActionBase):
    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        if spec := PathFinder.find_spec("openstack"):
            sys.modules["openstack"] = module_from_spec(spec)
        with ThreadPoolExecutor(8) as pool:
            session = pool.submit(import_module, "openstack.config").result().get_cloud_region().get_session()
            session.get_token()
            for requests in json.loads(Path("requests.json").read_text()):
                list(pool.map(lambda request: session.get(**request).json(), requests))
        return {}
