"""An Ansible module that sends the given requests through openstacksdk, to test the harness without the collection."""

from typing import Any

import openstack
from ansible.module_utils.basic import AnsibleModule
from keystoneauth1.exceptions import ClientException


def send(connection: Any, service: str, method: str, url: str, options: Any = None) -> dict[str, Any]:
    try:
        reply = getattr(connection, service).request(url, method, connect_retries=0, **(options or {}))
    except (ClientException, openstack.exceptions.SDKException) as error:
        return {"error": type(error).__name__}
    body = reply.json() if reply.content and "json" in reply.headers.get("Content-Type", "") else reply.text
    return {"status": reply.status_code, "body": body, "headers": dict(reply.headers)}


def main() -> None:
    options = {"requests": {"type": "list", "elements": "raw"}, "connect": {"type": "dict", "default": {}}}
    module = AnsibleModule(options, supports_check_mode=True)
    module.warn("probing")
    connection = openstack.connect(**module.params["connect"])
    replies = [send(connection, *request) for request in module.params["requests"]]
    module.exit_json(replies=replies, check_mode=module.check_mode)


if __name__ == "__main__":
    main()
