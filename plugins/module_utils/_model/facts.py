"""What planning knows of the cloud beside its own resources: flavors, networks, quotas and the like.

Planning never reads. It stops at a question that has no answer yet, and is run again once that has been read. So only
what a plan needs is read, and only once.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from .infrastructure import KeyPair, Network, Router, ServerGroup, Subnet
from .records import (
    Action,
    Flavor,
    Image,
    Named,
    Port,
    Quota,
    Resource,
    Rule,
    SecurityGroup,
    Server,
    Stack,
    SubnetPool,
    VolumeType,
)

T = TypeVar("T")

# From these microversions a rebuild takes an option, a boot volume gets a new image, and an attached volume grows.
NOVA_REBUILDS = {"image": 0, "key_name": 54, "user_data": 57}
NOVA_REIMAGES, CINDER_REIMAGES, CINDER_GROWS = 93, 68, 42
# From this one a server group has rules.
NOVA_GROUP_RULES = 64


@dataclass(frozen=True)
class Question(Generic[T]):
    topic: str
    subject: Hashable = None

    def about(self, subject: Hashable) -> Question[T]:
        return Question(self.topic, subject)


class Unanswered(Exception):
    """Its arguments are the questions."""


@dataclass(frozen=True)
class Facts:
    project_id: str
    answers: Mapping[Question[Any], Any]

    def require(self, *questions: Question[Any]) -> None:
        """Have them read side by side."""
        if missing := [question for question in dict.fromkeys(questions) if question not in self.answers]:
            raise Unanswered(*missing)

    def __getitem__(self, question: Question[T]) -> T:
        self.require(question)
        answer: T = self.answers[question]
        return answer


EXTENSIONS = Question[frozenset[str]]("extensions")
HAS_CINDER = Question[bool]("has Cinder")
# The minor numbers of the highest microversions.
NOVA_VERSION = Question[int]("version of Nova")
CINDER_VERSION = Question[int]("version of Cinder")
FLAVORS = Question[list[Flavor]]("flavors")
KEY_PAIRS = Question[list[KeyPair]]("key pairs")
SERVER_GROUPS = Question[list[ServerGroup]]("server groups")
ZONES = Question[list[Named]]("zones")
VOLUME_TYPES = Question[list[VolumeType]]("volume types")
VOLUME_ZONES = Question[list[str]]("volume zones")
DEFAULT_TYPE_ZONES = Question[tuple[str, ...]]("zones of the default volume type")
DEFAULT_GROUPS = Question[list[SecurityGroup]]("default groups")
DEFAULT_RULES = Question[list[Rule]]("default rules")
ROUTERS = Question[list[Router]]("routers")
# None if Heat does not let this user ask.
STACKS = Question[list[Stack] | None]("stacks")
MEMBER_QUOTA = Question[int]("quota of a server group's members")
DEFAULT_QUOTAS = Question[dict[str, int]]("Nova's default quotas")
VOLUME_QUOTAS = Question[dict[str, Quota]]("Cinder's quotas by type and for each volume")
# By a volume's ID, the name of one of its snapshots.
VOLUME_SNAPSHOTS = Question[dict[str, str]]("volume snapshots")
# About one name or ID.
PLACED_SERVER = Question[Server | None]("server with its pinned zone and hints")
SERVER_ACTIONS = Question[list[Action]]("actions on a server")
IMAGES = Question[list[Image]]("images")
ROUTER_PORTS = Question[list[Port]]("router ports of a network")
# About a frozenset of names, IDs or addresses.
NETWORKS = Question[list[Network]]("networks")
SUBNETS = Question[list[Subnet]]("subnets")
SUBNETS_OF = Question[list[Subnet]]("subnets of networks")
GROUPS = Question[list[SecurityGroup]]("groups")
GROUP_USERS = Question[list[Port]]("ports in groups")
SUBNET_POOLS = Question[list[SubnetPool]]("subnet pools")
QOS_POLICIES = Question[list[Named]]("QoS policies")
QUOTA_USE = Question[dict[str, Quota]]("quotas")
PORTS_WITH_IPS = Question[list[Port]]("ports with addresses")
PORTS_WITH_MACS = Question[list[Port]]("ports with MAC addresses")
# About "image", "network", "subnet" or "security group". Only for wording, so a failed read answers with none.
ALL_NAMES = Question[Sequence[Named | Resource]]("all names")
