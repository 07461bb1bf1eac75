# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The options that say which cloud to use, and how."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  cloud:
    description:
      - The name of a cloud in C(clouds.yaml), or a mapping shaped like one of its entries.
      - With no connection option, C(clouds.yaml) and the C(OS_*) environment variables apply.
    type: raw
  auth:
    description: Credentials, with the keys of C(auth) in C(clouds.yaml). They must be scoped to a project.
    type: dict
  auth_type:
    description: The authentication plugin, such as V(password) or V(v3applicationcredential).
    type: str
  region_name:
    description: The region. Required on a cloud that has several, unless C(clouds.yaml) or E(OS_REGION_NAME) gives it.
    type: str
  interface:
    description: Which of the catalog's endpoints to use. Unless the cloud's settings say otherwise, V(public).
    type: str
    choices: [public, internal, admin]
    aliases: [endpoint_type]
  validate_certs:
    description: Whether to verify TLS certificates. Unless the cloud's settings say otherwise, they are verified.
    type: bool
    aliases: [verify]
  ca_cert:
    description: A file of CA certificates to trust.
    type: path
    aliases: [cacert]
  client_cert:
    description: A file with a TLS client certificate.
    type: path
    aliases: [cert]
  client_key:
    description: The file with the key of O(client_cert).
    type: path
    aliases: [key]
  api_timeout:
    description: How long one request may take, as a duration. Unless the cloud's settings say otherwise, 60 seconds.
    type: str
  concurrency:
    description:
      - How many requests may be under way at once, and how many instances are worked on at once. At most 100.
      - An instance that only waits for the cloud does not count, nor do the polls that all such instances share.
    type: int
    default: 8
requirements:
  - python >= 3.10
  - openstacksdk >= 4.0
"""

    TASK = r"""
options:
  timeout:
    description: How long the whole task may take, as a duration, with its retries and waits.
    type: str
    default: 15m
  wait:
    description:
      - With V(false), a new server is requested and not waited for. A boot that then fails is not rolled back.
      - Removal always waits, since nothing that a server uses may go before the server is proven gone.
    type: bool
    default: true
  progress_file:
    description: A file to which the module appends counts of finished work. The action plugin sets it by itself.
    type: path
notes:
  - A duration is a number of seconds, or text such as V(30s), V(10m), V(2h), V(7d) or V(1h30m).
  - Every option also takes text, as a survey or C(-e key=value) gives it. A list may be YAML, JSON, or values on
    separate lines or between commas. Unless an option says otherwise, empty text means that it is not given.
"""
