"""Configuration, authentication and the catalog: the part that openstacksdk does for us."""

from __future__ import annotations

import re
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from functools import cache, partial
from importlib import metadata
from importlib.util import find_spec, module_from_spec
from typing import Any
from urllib.parse import urlsplit

from ansible.module_utils.basic import missing_required_lib

from .._base.budget import pause
from .._base.errors import CloudError, InputError, PortkeeperError
from .._base.parallel import Once
from .._model.connection import Connection, Place

OLDEST_SDK = (4, 0)
DEFAULT_API_TIMEOUT = 60
LOGIN_ATTEMPTS = 4
# For boots, deletions, other changes of servers, and volumes. They do not count against `concurrency`.
POLLS_AT_ONCE = 4


_WHERE_SECRETS_GO = "give it in auth, under auth in clouds.yaml or secure.yaml, or as OS_PASSWORD"
_ANCHORS = ("compute", "network")
_REGIONAL_SERVICES = (*_ANCHORS, "block-storage", "image", "orchestration")
_SECRET_KEY = re.compile(r"password|secret|passcode|token$")


class Login:
    """An authenticated keystoneauth session, scoped to one project."""

    def __init__(self, connection: Connection) -> None:
        self._secrets = set(_secrets_in(connection.sdk_options))
        get_cloud_region = import_sdk()
        try:
            self._region = get_cloud_region(app_name="portkeeper", **connection.sdk_options)
            self.session = self._region.get_session()
        except Exception as error:  # noqa: BLE001 - bad settings surface as KeyError, TypeError, YAMLError and more
            hint = "give cloud or auth, or set OS_CLOUD or OS_AUTH_URL"
            raise CloudError(self.redact(f"cloud: the settings are not usable ({hint}): {error}")) from None
        self._secrets.update(_secrets_in(self._region.config))
        self.session.timeout = self.api_timeout = float(self.session.timeout or DEFAULT_API_TIMEOUT)
        _set_up_connections(self.session, connection.concurrency + POLLS_AT_ONCE)
        if self._region.config.get("auth_type") in {"password", "v3password"} and not self._region.auth.get("password"):
            raise CloudError(f"auth: there is no password; {_WHERE_SECRETS_GO}")
        self.project_id = self._log_in()
        access = getattr(self.session.auth, "auth_ref", None)
        self.is_admin = "admin" in getattr(access, "role_names", ())
        # Where Keystone names an admin project, Heat knows no other admins.
        self.is_heats_admin = self.is_admin and getattr(access, "is_admin_project", True)
        self._require_region()
        self.cloud_name = self._name()
        # The SDK copies its table of services for each look at a region's name.
        self.place = Once(self._place)

    def _name(self) -> str:
        """Its entry in clouds.yaml, or else Keystone's host."""
        if self._region.name not in {"", None, "defaults", "envvars"}:
            return str(self._region.name)
        return urlsplit(self._region.config.get("auth", {}).get("auth_url") or "").hostname or ""

    def rescoped(self, project_id: str) -> Login:
        """Trade the token for one of another project. No password is sent again, so none can be locked."""
        from keystoneauth1.identity import Token
        from openstack.config.cloud_region import CloudRegion

        other = copy(self)
        other.session, other.place = copy(self.session), Once(other._place)
        self.keep_secret(token := self.session.get_token())
        other.session.auth = Token(self.session.auth.auth_url, token, project_id=project_id)
        region = self._region
        other._region = CloudRegion(region.name, region.get_region_name(), region.config, session=other.session)
        try:
            other.project_id = other._log_in()
        except CloudError as error:
            if error.status != 401:
                raise
            raise CloudError("Keystone gives no token for it: it is disabled, or the user has no role in it") from None
        return other

    def _log_in(self) -> str:
        from keystoneauth1 import exceptions

        for attempt in range(1, LOGIN_ATTEMPTS + 1):
            try:
                project_id = self.session.get_project_id()
                break
            except (exceptions.ClientException, OSError) as error:
                status = getattr(error, "http_status", None)
                if status == 401:
                    raise CloudError("auth: Keystone refused the credentials (HTTP 401)", status) from None
                passing = not isinstance(error, (exceptions.SSLError, OSError)) and (status or 500) in {
                    429,
                    *range(500, 600),
                }
                if not passing or attempt == LOGIN_ATTEMPTS:
                    address = self._region.config.get("auth", {}).get("auth_url")
                    raise CloudError(self.redact(f"cloud: cannot log in at {address}: {root_cause(error)}")) from None
                pause(min(getattr(error, "retry_after", 0) or attempt / 2, 60), "logging in")
            except Exception as error:  # noqa: BLE001 - each of keystoneauth's plugins fails in its own way
                raise CloudError(self.redact(f"auth: cannot log in with these settings: {error!r}")) from None
        if not project_id:
            raise CloudError("auth: the credentials are not scoped to a project; give project_name or project_id")
        return str(project_id)

    def _require_region(self) -> None:
        """Without a region, each service is the first in the catalog, and one region's Nova disowns another's ports."""
        region, access = self._region, getattr(self.session.auth, "auth_ref", None)
        offered = {}
        for service in _REGIONAL_SERVICES:
            if access and not (region.get_region_name(service) or region.get_endpoint(service)):
                found = access.service_catalog.get_endpoint_data_list(service, region.get_interface(service))
                offered[service] = [endpoint.region_name or "" for endpoint in found]
        # A cloud may keep its one Glance, say, in a region of its own.
        regions = {
            name for service, names in offered.items() for name in names if service in _ANCHORS or len({*names}) > 1
        } - {""}
        if len(regions) > 1:
            listed = ", ".join(sorted(regions))
            raise InputError([f"region_name: is required, since the cloud has the regions {listed}; give one of them"])

    def _place(self) -> Place:
        access, region = getattr(self.session.auth, "auth_ref", None), self._region
        name = region.get_region_name("compute")
        if access and not name:
            found = access.service_catalog.get_endpoint_data_list("compute", region.get_interface("compute"))
            name = next((endpoint.region_name for endpoint in found), "")
        return Place(self.project_id, getattr(access, "project_name", None) or self.project_id, name or "")

    def endpoint(self, service_type: str, api_version: str | None) -> str | None:
        """The service's URL, or None if the catalog has no such service."""
        from keystoneauth1 import exceptions

        bounds = (api_version, api_version.partition(".")[0] + ".latest") if api_version else ()
        try:
            url = self._region.get_session_endpoint(service_type, *bounds)
        except exceptions.ClientException as error:
            raise CloudError(self.redact(f"cannot find the {service_type} endpoint: {root_cause(error)}")) from None
        return str(url).rstrip("/") if url else None

    def keep_secret(self, secret: str) -> None:
        self._secrets.add(secret)

    def redact(self, message: str) -> str:
        """Services quote requests in their errors."""
        for secret in sorted(self._secrets.copy(), key=len, reverse=True):
            message = message.replace(secret, "********")
        return message


def _set_up_connections(session: Any, connections: int) -> None:
    from keystoneauth1.session import TCPKeepAliveAdapter

    adapter: Any = TCPKeepAliveAdapter(pool_maxsize=connections)
    # Towards a proxy urllib3 leaves Nagle's algorithm on, which holds each request's body back for 40 ms.
    options = adapter.poolmanager.connection_pool_kw["socket_options"]
    adapter.proxy_manager_for = partial(adapter.proxy_manager_for, socket_options=options)
    for scheme in ("https://", "http://"):
        session.mount(scheme, adapter)


def root_cause(error: BaseException) -> str:
    """The innermost message, without the wrapping of keystoneauth, requests and urllib3."""
    while error.__context__ and not getattr(error, "http_status", None):
        error = error.__context__
    return " ".join(str(error).split())[:300] or type(error).__name__


def _secrets_in(settings: Mapping[str, Any]) -> Iterator[str]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _secrets_in(value)
        elif value and _SECRET_KEY.search(str(key)):
            yield str(value)


@cache
def import_sdk() -> Any:
    wanted = "openstacksdk>=" + ".".join(map(str, OLDEST_SDK))
    try:
        version = metadata.version("openstacksdk")
        if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_SDK:
            raise PortkeeperError(f"openstacksdk {version} is too old; install {wanted}")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with _without_the_services():
                from openstack.config import get_cloud_region
    except ImportError:
        raise PortkeeperError(missing_required_lib(wanted)) from None
    return get_cloud_region


@contextmanager
def _without_the_services() -> Iterator[None]:
    """The package `openstack` imports every service's classes. Put that off until something asks for one."""
    spec = None if "openstack" in sys.modules else find_spec("openstack")
    if not (spec and (loader := spec.loader)):
        yield
        return
    package = sys.modules["openstack"] = module_from_spec(spec)

    def finish(name: str) -> Any:
        del vars(package)["__getattr__"]
        loader.exec_module(package)
        return getattr(package, name)

    try:
        yield
    finally:
        vars(package)["__getattr__"] = finish
