"""Keystone: which projects exist."""

from __future__ import annotations

from .._base.errors import CloudError
from .._model.projects import DELETED, DISABLED, ENABLED, UNKNOWN, Project
from .._model.records import Json, is_uuid
from .service import Service


class Keystone(Service):
    title = "Keystone"
    catalog_type = "identity"
    api_version = "3"

    def projects(self) -> list[Project]:
        """It may be cut short, or hold one domain only, so absence from it proves nothing."""
        return list(map(_project, self.listing("/projects", "projects")))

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
