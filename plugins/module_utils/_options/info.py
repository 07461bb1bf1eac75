"""The options of the modules that only read."""

from __future__ import annotations

from .._importing.contents import ImportRequest
from .._model.marks import Mark
from .._schema.option import Option, Options, declare
from .._schema.values import choice, texts
from .names import deployment_name

SHOWN_DEPLOYMENT = Option(
    "deployment", deployment_name, "The deployment to show. Without it, all of the project's are shown."
)
IMPORT_OPTIONS = declare(
    Option("deployment", deployment_name, "The deployment that is to adopt the servers.", required=True),
    Option(
        "servers",
        texts,
        """Names, IDs, or patterns in which C(*) stands for any text and C(?) for one character. One that matches
        nothing is an error. If not given, all servers without a mark.""",
    ),
    Option(
        "include",
        texts,
        """Names, IDs or patterns of ports, groups, networks, routers and load balancers to manage although no
        imported server uses them, or others use them too. Only an exact name or ID takes something from another
        tool.""",
        since="2.0.0",
    ),
    Option(
        "format",
        choice(vars="The playbook C(provision).", inventory="The playbook C(provision_hosts)."),
        "What the text is for.",
        default="vars",
    ),
)


def read_import(options: Options) -> ImportRequest:
    parsed = options.read_all(IMPORT_OPTIONS)
    return ImportRequest(
        Mark(parsed.get("deployment", "")), parsed.get("servers"), parsed["format"], parsed.get("include", ())
    )
