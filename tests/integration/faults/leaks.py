"""Watches for secrets in what a run prints or logs."""

from base64 import b64encode

from tests.support import faults

USER_DATA = "#!/bin/sh\necho canary-in-the-user-data\n"


def refuse_and_quote(status):
    """Services quote the request in their errors, so this one quotes all of it."""

    def fault(request, forward):
        quote = f"Injected fault: {request.headers['X-Auth-Token']} may not send {request.content.decode()}"
        return faults.refuse(status, quote)(request, forward)

    return fault


class Secrets:
    """Create it after the proxy's other rules, so that it sees the replies that they throw away."""

    def __init__(self, proxy):
        self._proxy = proxy
        self.admin_passwords = []
        proxy.on("POST /servers", faults.rewrite(self._note_password), times=None)

    def _note_password(self, reply):
        self.admin_passwords.append(reply["server"]["adminPass"])

    def assert_not_in(self, text, *more):
        tokens = {request.headers["X-Auth-Token"] for request in self._proxy.requests} - {None}
        user_data = ("canary-in-the-user-data", b64encode(USER_DATA.encode()).decode())
        secrets = (self._proxy.lab.password, *tokens, *self.admin_passwords, *user_data, *more)
        assert [secret for secret in secrets if secret in text] == []
