#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: declaration_info
short_description: Describe servers that run already, as a declaration that adopts them
version_added: 1.1.0
author: The portkeeper maintainers (!UNKNOWN)
description:
  - Reads the project, and returns the text of a vars file or an inventory. It sends no write.
  - What only the chosen servers use is declared as theirs, and the rest as borrowed. Volumes get C(keep=true).
  - A server that belongs to a Heat stack is left out, and whatever else a stack has is borrowed.
  - The role P(portkeeper.openstack.import#role) writes the text to a file.
extends_documentation_fragment:
  - portkeeper.openstack.connection
  - portkeeper.openstack.connection.task
attributes:
  check_mode:
    description: It only reads.
    support: full
  diff_mode:
    description: It changes nothing.
    support: none
options:
  deployment:
    description: The deployment that is to adopt the servers.
    type: str
    required: true
  servers:
    description:
      - Names, IDs, or patterns in which C(*) stands for any text and C(?) for one character.
      - One that matches nothing is an error. If not given, all servers without a mark.
    type: list
    elements: str
  format:
    description: What the text is for.
    type: str
    choices:
      vars: The playbook C(provision).
      inventory: The playbook C(provision_hosts).
    default: vars
seealso:
  - module: portkeeper.openstack.instance_with_ports
"""

EXAMPLES = r"""
- name: Describe the web servers
  portkeeper.openstack.declaration_info:
    deployment: shop
    servers: [web-*]
  register: imported
"""

RETURN = r"""
text:
  description: The declaration, as YAML. It has the servers' metadata, in which some people keep secrets.
  returned: success
  type: str
instances:
  description: The names of the instances that it declares.
  returned: success
  type: list
  elements: str
notes:
  description: What could not be read back, and what is left out or not adopted. The text has these as comments.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._tasks.importing import parse, work
from ..module_utils._tasks.module import Module

MODULE = Module(("deployment", "servers", "format"), parse, work)

if __name__ == "__main__":
    MODULE.main()
