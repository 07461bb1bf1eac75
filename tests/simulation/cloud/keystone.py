"""Keystone: which projects exist. Logins are not simulated."""

from .http import Answer, Call, Refusal, only, route
from .store import Store


@route("keystone", "GET /projects")
def listing(store: Store, call: Call) -> Answer:
    only(call.query, ())
    if not call.caller.is_admin:
        raise Refusal(403, "You are not authorized to perform the requested action: identity:list_projects.")
    return 200, {"projects": store.where("project"), "links": {"next": None}}


@route("keystone", "GET /projects/*")
def show(store: Store, _call: Call, project_id: str) -> Answer:
    if not (project := store.get("project", project_id)):
        raise Refusal(404, f"Could not find project: {project_id}.")
    return 200, {"project": project}


@route("keystone", "DELETE /projects/*")
def delete(store: Store, _call: Call, project_id: str) -> Answer:
    store.remove("project", store.tables["project"][project_id])
    return 204, None
