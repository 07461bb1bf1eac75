"""Keystone: which projects exist."""

from __future__ import annotations

from urllib.parse import urlsplit

from .._base.errors import CloudError
from .._model.connection import DELETED, DISABLED, ENABLED, UNKNOWN, Project
from .._model.resource import Json, is_uuid
from .client import Cloud
from .service import Service


class Keystone(Service):
    title = "Keystone"
    catalog_type = "identity"
    api_version = "3"
    # Whether a listing ended at list_limit. An older Keystone has no next page to offer.
    cut_short = False

    def address(self) -> str:
        """Its public host and port, which tell the cloud from others under any name and interface."""
        login = self._transport.login
        auth = getattr(login.session, "auth", None)
        catalog = getattr(getattr(auth, "auth_ref", None), "service_catalog", None)
        endpoints = catalog.get_endpoint_data_list(self.catalog_type, "public") if catalog else []
        near = [endpoint for endpoint in endpoints if endpoint.region_name == login.place().region]
        url = min((endpoint.url for endpoint in near or endpoints), default=getattr(auth, "auth_url", None) or "")
        return str(urlsplit(url).netloc).rpartition("@")[2].lower()

    def _next_page(self, reply: Json) -> dict[str, str]:
        page = super()._next_page(reply)
        self.cut_short |= bool(reply.get("truncated") and not page)
        return page

    def projects(self, **filters: str) -> list[Project]:
        """It may be cut short, or hold one domain only, so absence from it proves nothing."""
        return list(map(_project, self.listing("/projects", "projects", filters)))

    def projects_of_user(self) -> list[Project]:
        return list(map(_project, self.listing("/auth/projects", "projects")))

    def project(self, project_id: str) -> Project:
        """Neutron takes any text as an owner, and one that is no ID was never a project that could be deleted."""
        if not is_uuid(project_id):
            return Project(id=project_id, name="", state=UNKNOWN)
        try:
            return _project(self._part(self.request("GET", f"/projects/{project_id}"), "project"))
        except CloudError as error:
            # A proxy's 404 does not name the project.
            if error.status != 404 or f"project: {project_id}" not in str(error):
                raise
        return Project(id=project_id, name="", state=DELETED)


def _project(raw: Json) -> Project:
    return Project(id=raw["id"], name=raw["name"], state=ENABLED if raw["enabled"] else DISABLED)


def where_is(cloud: Cloud) -> dict[str, str]:
    login = cloud.transport.login
    return {"name": login.cloud_name, "region": login.place().region, "keystone": Keystone(cloud.transport).address()}
