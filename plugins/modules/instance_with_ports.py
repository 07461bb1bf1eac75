#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: instance_with_ports
short_description: Create, change and remove servers together with their ports, leaving nothing behind
version_added: 1.0.0
author: The portkeeper maintainers (!UNKNOWN)
description:
  - Manages one instance, or a fleet in parallel. An instance is a server with its ports, floating IPs, trunks, volumes
    and security group, and is identified by project, O(deployment) and name.
  - Everything is marked in the request that creates it, so no state file is needed. A failed create is rolled back,
    and a removal succeeds only when a fresh listing shows nothing left.
  - Names and quotas are checked before the first write. What can change in place does. What needs a restart or a new
    disk is drift, and is applied only as far as O(on_drift) allows.
  - An attribute that is left out is never touched. A list that is given is the whole truth, except that metadata, tags
    and ports that others added stay. A port, trunk or own group of ours that is no longer declared is removed. A
    floating IP goes only with its instance, or by V(false) or O(prune).
  - Empty text is what an unset variable gives. It counts as left out, and where that would remove something the run
    is refused. V([]) and V(false) mean none.
  - A server in C(ERROR) that never ran is replaced. One that has run is left alone, unless a rebuild or a
    replacement of ours put it there.
extends_documentation_fragment:
  - portkeeper.openstack.connection
  - portkeeper.openstack.connection.task
attributes:
  check_mode:
    description: Sends no write, and returns the plan that a real run carries out.
    support: full
  diff_mode:
    description: Shows each resource before and after.
    support: full
options:
  deployment:
    description: The ownership scope within the project. Up to 49 characters, without space, slash or comma.
    type: str
    default: default
  state:
    description:
      - V(absent) needs only O(deployment) and the names. Of an instance it also reads C(protect), C(keep),
        C(moved_from), and what is declared as borrowed.
      - V(released) chooses instances in the same way, takes our marks off, and gives back the descriptions that they
        replaced. It deletes nothing. Managed groups go with the last instance, and all else that is shared with
        O(prune), or when the task declares it.
    type: str
    choices: [present, absent, released]
    default: present
  name:
    description: The name of one instance, of up to 190 characters. It may hold ranges, as in O(instances).
    type: str
  instances:
    description:
      - A fleet of up to 5,000. An entry is a name, or a mapping of C(name) and any instance options.
      - A name may hold ranges as in an inventory, such as V(worker-[01:20]). C([{]) stands for a brace.
      - The task's instance options are each entry's defaults. An entry's value replaces the default whole, except that
        O(metadata) merges by key.
      - An empty list means no instance, never all of them.
    type: list
    elements: raw
  defaults:
    description: Instance options as one mapping, for when they come from a variable. The task's own take precedence.
    type: dict
  prune:
    description:
      - Also remove the deployment's instances that are not listed, and what it shares and is not, where that list is
        given. This happens last, and only if all else succeeded. If an instance is to go, the task waits
        for boots whatever O(wait) is.
      - Without O(max_deletions) or O(approved_plan), it is refused if it would destroy two or more instances that are
        half or more of the deployment.
      - It is refused in a task that declares other instances of the deployment for another host or loop item.
      - With O(state=absent), remove the whole deployment. O(name) and O(instances) must then be left out.
      - Needs an explicit O(deployment).
    type: bool
    default: false
  prune_except:
    description: The exact names of instances that O(prune) leaves alone, although they are not listed.
    type: list
    elements: str
    version_added: 1.1.0
  batch:
    description:
      - The exact names that this call acts on, when several calls share one declaration and one O(approved_plan).
        An empty list is none.
      - With O(state=present), such a call prunes nothing. With O(state=absent) and O(prune), it removes what the
        deployment shares only if no instance remains.
    type: list
    elements: str
    version_added: 1.1.0
  expired:
    description:
      - With O(state=absent), remove only the instances whose lease has ended by the cloud's clock. See O(expires_in).
      - Needs an explicit O(deployment). O(name) or O(instances) narrows it further.
    type: bool
    default: false
  limit:
    description:
      - Act only on the instances that match, with their full declarations. In a pattern, C(*) stands for any text and
        C(?) for one character, and ranges work as in O(instances).
      - O(prune) then takes only instances that match, and no managed port or undeclared group.
      - A pattern that matches nothing is an error, and so is an empty value. V(*) alone is no limit.
    type: list
    elements: str
    version_added: 1.1.0
  max_deletions:
    description:
      - The most instances whose server or used volumes one run may destroy. A server that never ran does not count.
        Any other floating IP that is released counts as one.
      - A larger plan writes nothing and fails, also in check mode, and is returned in RV(actions).
      - A number, or V(unlimited). With V(default), only the cap of O(prune) applies. Empty text is an error.
    type: str
    default: default
    version_added: 1.1.0
  unprotect:
    description: The exact names of instances, and of what is shared, that O(protect) does not guard in this run.
    type: list
    elements: str
    version_added: 1.1.0
  approved_plan:
    description:
      - The RV(plan) of an earlier run, as a value or as JSON. This run then does nothing that the plan does not hold.
      - A plan that is damaged, of an unknown version, or for another project, region or declaration is refused before
        any write, and so is a run that needs more or other work. Less work is fine.
      - Empty text, like an empty mapping, approves nothing.
    type: raw
    version_added: 1.1.0
  declared_instances:
    description:
      - With O(state=absent), entries like those of O(instances) that are read for their C(protect) and C(keep), and
        select nothing. It is for O(prune) and O(expired), which act on instances that are not listed.
      - With O(state=present), the instances that other tasks declare. They are neither pruned nor RV(undeclared).
    type: list
    elements: raw
    version_added: 1.1.0
  on_failure:
    description: What becomes of this run's work when an instance fails. A server that was there before always stays.
    type: str
    choices:
      rollback: Remove what this run made for each failed instance.
      rollback_all: Remove all that this run made.
      keep: Leave a failed server and what it owns, for debugging.
    default: rollback
  rollback_timeout:
    description: How long a rollback may take, as a duration. It does not count against O(timeout).
    type: str
    default: 5m
  on_drift:
    description:
      - What becomes of a difference that no edit can remove. Each of the last three includes those before it, and the
        run takes the gentlest that does the job. Drift that the chosen one cannot apply is an error before any write.
      - A rebuild and a replacement count against O(max_deletions), and O(protect) refuses them.
    type: str
    choices:
      fail: An error before any write.
      warn: A warning. The rest of the declaration is applied.
      resize: Apply a flavor, which restarts the server, and grow volumes.
      rebuild: Apply an image, key pair or user data. The root disk is lost.
      replace: Apply a zone, server group, hints or config drive, by a new server on the same ports and volumes.
    default: fail
  batch_size:
    description: How many servers are resized, rebuilt or replaced at a time. A failure leaves the rest untouched.
    type: int
    default: 1
    version_added: 1.1.0
  plan_unresolved:
    description:
      - In check mode, go on past names that do not exist yet, such as a network that an earlier task would create, and
        return them in RV(unresolved). A real run ignores this.
    type: bool
    default: false
  managed_security_groups:
    description:
      - Groups that the deployment's instances share.
      - They stay while the deployment has an instance or a managed port, and go with the last.
    type: list
    elements: dict
    suboptions:
      name:
        description: The name by which instances, ports and rules refer to the group.
        type: str
        required: true
      cloud_name:
        description: The name in the cloud. By default C(DEPLOYMENT-NAME).
        type: str
        version_added: 1.1.0
      id:
        description: The ID of the group for O(adopt=all) to take. Without C(cloud_name), it keeps its name.
        type: str
        version_added: 1.1.0
      rules:
        description: Up to 2,000 rules, with the options of O(security_group_rules).
        type: list
        elements: dict
      stateful:
        description: V(false) for a group that tracks no connections. It cannot change while a port uses the group.
        type: bool
        version_added: 1.1.0
      default_rules:
        description:
          - V(false) removes the rules that the cloud gives a new group, usually all egress, and V(true) puts them back.
          - When left out, they stay as they are.
        type: bool
      tags:
        description: Tags of the group. Those that others added stay.
        type: list
        elements: str
      protect:
        description: As O(protect), which is its default.
        type: bool
        version_added: 2.0.0
      ignore_changes:
        description: Options that are set when the group is made, and never changed afterwards.
        type: list
        elements: str
        choices: [rules, tags]
        version_added: 1.1.0
  managed_ports:
    description:
      - Ports of the deployment itself, such as a VIP, or an address that outlasts its server.
      - An entry takes the options of O(ports), except C(existing), C(primary), C(device_tag) and C(trunk). Its C(name)
        is required. Its C(protect) is as O(protect), which is the default, and guards its floating IP too.
      - Such a port goes only by O(prune), or by the rollback of the run that made it.
    type: list
    elements: dict
  managed_networks:
    description:
      - Networks of the deployment. Ports name them, and their subnets, as they name any other.
      - Like all that follows, one goes only by O(prune), or by the rollback of the run that made it.
    type: list
    elements: dict
    version_added: 1.1.0
    suboptions:
      name:
        description: The name by which the declaration refers to the network.
        type: str
        required: true
      cloud_name:
        description: The name in the cloud. By default C(DEPLOYMENT-NAME).
        type: str
      id:
        description: The ID of the one for O(adopt=all) to take.
        type: str
      tags:
        description: Its tags. Those that others added stay.
        type: list
        elements: str
      protect:
        description: As O(protect), which is its default.
        type: bool
        version_added: 2.0.0
      mtu:
        description: The MTU.
        type: int
      port_security_enabled:
        description: Whether new ports have port security.
        type: bool
      dns_domain:
        description: The DNS domain. V(false) clears it.
        type: str
      subnets:
        description: Up to 64 subnets. A different network, range, pool or IPv6 mode is drift.
        type: list
        elements: dict
        suboptions:
          name:
            description: The name by which the declaration refers to the subnet.
            type: str
            required: true
          cloud_name:
            description: The name in the cloud. By default C(DEPLOYMENT-NAME).
            type: str
          id:
            description: The ID of the one for O(adopt=all) to take.
            type: str
          tags:
            description: Its tags. Those that others added stay.
            type: list
            elements: str
          protect:
            description: By default that of its network.
            type: bool
            version_added: 2.0.0
          cidr:
            description: The range. Required, unless C(subnet_pool) is given.
            type: str
          subnet_pool:
            description: The pool to take the range from, by name or ID.
            type: str
          prefix_length:
            description: The size of a range from the pool. By default the pool's.
            type: int
          gateway_ip:
            description: The gateway's address, by default the first. V(false) means none.
            type: str
          allocation_pools:
            description: The addresses that Neutron may choose from.
            type: list
            elements: dict
            suboptions:
              start:
                description: The first.
                type: str
                required: true
              end:
                description: The last.
                type: str
                required: true
          enable_dhcp:
            description: Whether it has DHCP.
            type: bool
          dns_nameservers:
            description: The name servers' addresses, in order.
            type: list
            elements: str
          host_routes:
            description: The routes that DHCP gives.
            type: list
            elements: dict
            suboptions:
              destination:
                description: A CIDR.
                type: str
                required: true
              nexthop:
                description: An address.
                type: str
                required: true
          ipv6_address_mode:
            description: How ports get their IPv6 addresses.
            type: str
            choices: [slaac, dhcpv6-stateless, dhcpv6-stateful]
          ipv6_ra_mode:
            description: What a router of Neutron's advertises.
            type: str
            choices: [slaac, dhcpv6-stateless, dhcpv6-stateful]
          router:
            description: A router to join, managed or anyone's. Only the interface is then ours. V(false) removes ours.
            type: str
  managed_routers:
    description:
      - Routers of the deployment.
    type: list
    elements: dict
    version_added: 1.1.0
    suboptions:
      name:
        description: The name by which the declaration refers to the router.
        type: str
        required: true
      cloud_name:
        description: The name in the cloud. By default C(DEPLOYMENT-NAME).
        type: str
      id:
        description: The ID of the one for O(adopt=all) to take.
        type: str
      tags:
        description: Its tags. Those that others added stay.
        type: list
        elements: str
      protect:
        description: As O(protect), which is its default.
        type: bool
        version_added: 2.0.0
      external_network:
        description: The network of its gateway. V(false) means none.
        type: str
      subnets:
        description: The subnets that it joins, managed or of the project. An interface that others added stays.
        type: list
        elements: str
      routes:
        description: Up to 100 static routes. Those that others added stay.
        type: list
        elements: dict
        suboptions:
          destination:
            description: A CIDR.
            type: str
            required: true
          nexthop:
            description: An address.
            type: str
            required: true
  managed_key_pairs:
    description:
      - Key pairs for O(key_name). In Nova each is the user's, and is called C(DEPLOYMENT-NAME-PROJECT_ID).
    type: list
    elements: dict
    version_added: 1.1.0
    suboptions:
      name:
        description: Letters, digits and C(_.-).
        type: str
        required: true
      public_key:
        description: One line of an OpenSSH public key. Another key under the same name is drift.
        type: str
        required: true
  managed_server_groups:
    description:
      - Server groups for O(server_group). One goes only when it is empty.
    type: list
    elements: dict
    version_added: 1.1.0
    suboptions:
      name:
        description: Letters, digits and C(_.-).
        type: str
        required: true
      policy:
        description: Another policy under the same name is drift.
        type: str
        required: true
        choices: [affinity, anti-affinity, soft-affinity, soft-anti-affinity]
      max_server_per_host:
        description: For V(anti-affinity), how many members a host may have.
        type: int
  image:
    description: The image, by name or ID. Required, unless the server is adopted or boots from an existing volume.
    type: str
  flavor:
    description: The flavor, by name or ID. Required, unless the server is adopted.
    type: str
  ports:
    description:
      - From 1 to 64 ports, in NIC order. An entry that is only text is a network.
      - A port is matched by its C(name) if it has one, else by its network and its order among that network's ports.
    type: list
    elements: dict
    suboptions:
      network:
        description: The network, by name or ID. Not needed when a subnet is given.
        type: str
      subnet:
        description: The subnet to take an address from, by name or ID.
        type: str
      ip_address:
        description: The address. Short for one entry of O(ports[].fixed_ips).
        type: str
      fixed_ips:
        description: All the addresses of the port. An entry that is only text is an address.
        type: list
        elements: dict
        suboptions:
          subnet:
            description: The subnet, by name or ID.
            type: str
          ip_address:
            description: The address. Without it, the cloud chooses one.
            type: str
      existing:
        description:
          - A managed port, or a port of yours, by name or ID. It is attached, and never edited or deleted.
          - Only C(primary), C(device_tag) and C(floating_ip) may stand beside it.
        type: str
      name:
        description: The name in the cloud. By default C(INSTANCE-NETWORK).
        type: str
      primary:
        description: Whether RV(instances[].primary_ip) is this port's. By default it is the first port's.
        type: bool
      device_tag:
        description: A tag by which the guest finds this NIC in its metadata. It is set only when the port is attached.
        type: str
      floating_ip:
        description: A floating IP for the port. Text alone is a network or an address. V(false) releases ours.
        type: dict
        suboptions:
          network:
            description: The external network to allocate from. The address is released with the instance.
            type: str
          subnet:
            description:
              - The subnet of that network to allocate from. Where the cloud hides it, give its ID and the network.
              - An address from another subnet is drift, and stays.
            type: str
          address:
            description: An address that the project has already. It is borrowed, and never released.
            type: str
      security_groups:
        description: The port's groups in place of O(security_groups). V([]) means none.
        type: list
        elements: str
      port_security_enabled:
        description: V(false) turns filtering off, and leaves the port without groups.
        type: bool
      allowed_address_pairs:
        description: Further addresses that the port may use. An entry that is only text is an address.
        type: list
        elements: dict
        suboptions:
          ip_address:
            description: An address or a prefix.
            type: str
          port:
            description: A managed port, or another of the project, whose addresses are meant.
            type: str
          mac_address:
            description: The MAC address, by default the port's own.
            type: str
      mac_address:
        description: The MAC address, in quotes. It cannot change while the port is attached.
        type: str
      vnic_type:
        description: The VNIC type, such as V(direct). It cannot change while the port is attached.
        type: str
      binding_profile:
        description: Keys to set in the binding profile. Most clouds allow this only to an admin.
        type: dict
      dns_name:
        description: The DNS name, set once the port is attached. V(false) clears it.
        type: str
      dns_domain:
        description: The DNS domain, in place of the network's. V(false) clears it.
        type: str
        version_added: 1.1.0
      admin_state_up:
        description: V(false) takes the port down.
        type: bool
        version_added: 1.1.0
      extra_dhcp_opts:
        description: All the DHCP options of the port.
        type: list
        elements: dict
        version_added: 1.1.0
        suboptions:
          opt_name:
            description: The option, such as V(mtu).
            type: str
            required: true
          opt_value:
            description: Its value.
            type: str
            required: true
          ip_version:
            description: V(4), which is the default, or V(6).
            type: int
      qos_policy:
        description: The QoS policy, by name or ID. V(false) removes it.
        type: str
      tags:
        description: Tags of the port.
        type: list
        elements: str
      ignore_changes:
        description: Options that are set when the port is made, and never changed afterwards.
        type: list
        elements: str
        choices: [security_groups, allowed_address_pairs, fixed_ips, port_security_enabled, tags, dns_name, qos_policy,
                  binding_profile, mac_address, vnic_type, dns_domain, admin_state_up, extra_dhcp_opts]
        version_added: 1.1.0
      trunk:
        description: Makes the port the parent of a trunk.
        type: dict
        suboptions:
          cloud_name:
            description: The trunk's name. By default that of its port.
            type: str
            version_added: 1.1.0
          subports:
            description:
              - Each takes C(segmentation_id), the VLAN from 1 to 4094, and the options of a port except C(existing),
                C(primary), C(device_tag), C(floating_ip) and C(trunk). Its C(segmentation_type) can only be V(vlan).
            type: list
            elements: dict
  floating_ip:
    description:
      - A floating IP for the primary port. It takes the options of O(ports[].floating_ip).
      - V(false) means none, whatever the defaults say, and releases the one that we allocated.
    type: raw
    version_added: 1.1.0
  security_groups:
    description:
      - Groups for each port that has no list of its own, managed or existing, by name or ID. V([]) means none.
      - With neither these nor O(security_group_rules), the cloud's C(default) group applies.
    type: list
    elements: str
  security_group_rules:
    description:
      - Gives the instance a group of its own, on all its own ports, with up to 2,000 rules beside the cloud's defaults.
      - New rules are added before old ones are removed.
    type: list
    elements: dict
    suboptions:
      protocol:
        description: A name such as V(tcp), a number, or V(-1) for any, which is the default.
        type: str
      port:
        description: A port such as V(22), a range such as V(8000-8100), or a list of those, with a rule for each.
        type: raw
      port_range_min:
        description: The first port, or the ICMP type.
        type: int
      port_range_max:
        description: The last port, or the ICMP code.
        type: int
      remote_ip_prefix:
        description:
          - The other side's address or prefix, or a list of those, with a rule for each.
          - Empty text and an empty list are errors, since they could mean anyone.
        type: raw
      remote_group:
        description: The other side's group, managed or existing. The instance's name means its own group.
        type: str
      direction:
        description: The direction of the traffic.
        type: str
        choices: [ingress, egress]
        default: ingress
      ethertype:
        description: By default that of C(remote_ip_prefix), else V(IPv4).
        type: str
        choices: [IPv4, IPv6]
      description:
        description: Set when the rule is made. Neutron cannot change it afterwards.
        type: str
  key_name:
    description: The key pair.
    type: str
  user_data:
    description:
      - Up to 49,149 bytes for cloud-init, as text or as a mapping of cloud-config. Never shown or logged.
      - "Text that looks like a file's name or base64 is refused. C({literal: TEXT}) sends it as it is."
    type: raw
  user_data_template:
    description:
      - In place of O(user_data), text or a mapping that is filled in for each instance.
      - C(%{name}), C(%{deployment}) and C(%{zone}) are the instance's, and C(%{number}) is the last number in its name.
        All other text stays as it is.
    type: raw
    version_added: 1.1.0
  config_drive:
    description: Whether to give the server a config drive.
    type: bool
  availability_zone:
    description: The availability zone.
    type: str
  availability_zones:
    description:
      - In place of O(availability_zone), the zones to spread instances over. The number in a name chooses the zone,
        or without one its last letter, so no instance moves when others come and go.
      - A server that is in any of them has no drift.
    type: list
    elements: str
    version_added: 1.1.0
  server_group:
    description: The server group, by name or ID.
    type: str
  scheduler_hints:
    description: Hints for Nova's scheduler.
    type: dict
  description:
    description: The server's description. V(false) clears it.
    type: str
  metadata:
    description: The server's metadata, stored as given. Keys that begin with C(portkeeper:) are reserved.
    type: dict
  tags:
    description: Up to 49 tags of the server.
    type: list
    elements: str
  groups:
    description: The inventory groups that the instance is in.
    type: list
    elements: str
  boot_volume:
    description:
      - Boot from a volume made from O(image). A number alone is the size.
      - It takes the options of O(volumes), except C(name).
    type: dict
  volumes:
    description:
      - Up to 64 data volumes, attached in the boot request. One that is added later is attached to the running server.
      - One that is no longer declared is drift, and stays.
    type: list
    elements: dict
    suboptions:
      name:
        description: The name within the instance.
        type: str
      cloud_name:
        description: The name in the cloud. By default C(INSTANCE-NAME).
        type: str
        version_added: 1.1.0
      description:
        description: The volume's description. V(false) clears it.
        type: str
        version_added: 1.1.0
      id:
        description: The ID of the volume for O(adopt=all) to take.
        type: str
        version_added: 1.1.0
      size:
        description: The size in GiB.
        type: int
      type:
        description: The volume type.
        type: str
      availability_zone:
        description: Cinder's availability zone.
        type: str
      keep:
        description:
          - With V(true) the volume outlasts the instance, and the next instance of that name gets it back.
          - A removal obeys it even if no provision has stored it.
        type: bool
      existing:
        description: In place of all the above, a volume of yours, by name or ID. It is attached, and never deleted.
        type: str
  power_state:
    description: The state to leave the server in. If not given, it is never touched.
    type: str
    choices: [running, stopped, shelved]
    version_added: 1.1.0
  track_image:
    description: Whether it is drift when the name in O(image) has moved to another image.
    type: bool
    default: false
    version_added: 1.1.0
  expires_in:
    description:
      - A lease, as a duration from now. Each run renews it, and so reports a change. V(never) removes it.
      - Nothing happens when it ends, until a task with O(expired=true) runs. A number below 300 needs its unit.
    type: str
  adopt:
    description:
      - V(true) takes over the one unmarked server of this name, without rebooting it or changing an address.
      - Its ports that match declared ones become ours, as do their floating IPs where C(network) is declared. The mark
        replaces their description, which is kept in tags. RV(actions) lists them.
      - V(all) also takes the declared trunks and volumes, and what is shared in Neutron, by C(id) or by their name in
        the cloud. Such a volume is kept unless it says otherwise. A group whose rules differ is refused.
      - Ports that Nova made are deleted with the server, even when they are declared C(existing).
    type: raw
    default: false
  id:
    description: The ID of the server for O(adopt=all) to take, where its name is not unique or not the instance's.
    type: str
    version_added: 1.1.0
  moved_from:
    description:
      - What the instance was called until now. Text alone is its name. All that it owns is marked anew, in place, and
        the names that were made of the old one follow.
      - O(prune) spares the old name. Once the move is done, the option does nothing. It is an error if neither name
        exists.
    type: dict
    version_added: 1.1.0
    suboptions:
      deployment:
        description: By default this one.
        type: str
      name:
        description: By default this one.
        type: str
  protect:
    description:
      - With V(true), removing, pruning, rebuilding or replacing the instance fails before any write, and O(expired)
        skips it with a warning. It blocks neither a rollback, nor the clearing of a server that never ran.
      - It guards the instance's ports, addresses and volumes too, also after someone has deleted the server. The
        task's own is the default of the managed ports, groups, networks and routers that it declares.
      - It is stored in the cloud, and a removal obeys it even if it is only declared. V(false) in a provision lifts
        it, and O(unprotect) overrides it for one run.
    type: bool
    version_added: 1.1.0
  ignore_changes:
    description:
      - Options that are set when the server, its port or its group is made, and afterwards are neither changed nor
        drift. V(security_groups) holds for all of the instance's ports.
      - With V(boot_volume) or V(volumes), a volume that is missing is still made, and C(keep) is still stored.
      - V(root_disk) accepts the disk that a failed rebuild has left.
    type: list
    elements: str
    choices: [image, flavor, key_name, user_data, config_drive, availability_zone, server_group, scheduler_hints,
              description, metadata, tags, groups, security_groups, security_group_rules, boot_volume, volumes,
              power_state, root_disk]
    version_added: 1.1.0
seealso:
  - module: portkeeper.openstack.orphan_port_cleanup
  - module: portkeeper.openstack.deployment_info
"""

EXAMPLES = r"""
- name: One server on two networks, reached through the second
  portkeeper.openstack.instance_with_ports:
    deployment: shop
    name: web-1
    image: debian-12
    flavor: small
    security_group_rules:
      - {protocol: tcp, port: 22, remote_ip_prefix: 192.0.2.0/24}
    ports:
      - subnet: db-v4
      - network: app
        primary: true
        floating_ip: {network: public}

- name: A fleet that shares a group and a VIP, and nothing else in the deployment
  portkeeper.openstack.instance_with_ports:
    deployment: cluster
    prune: true
    image: debian-12
    flavor: small
    managed_security_groups:
      - name: nodes
        rules: [{remote_group: nodes}, {protocol: tcp, port: 6443}]
    managed_ports:
      - {name: cluster-vip, network: app}
    security_groups: [nodes]
    ports: [app]
    instances:
      - name: control
        boot_volume: {size: 2}
        ports:
          - {network: app, allowed_address_pairs: [{port: cluster-vip}]}
      - worker-[01:02]

- name: Remove one instance with all that it owns
  portkeeper.openstack.instance_with_ports:
    deployment: shop
    name: web-1
    state: absent

- name: Remove a whole deployment
  portkeeper.openstack.instance_with_ports:
    deployment: cluster
    state: absent
    prune: true
"""

RETURN = r"""
instances:
  description:
    - The instances, in the order given. In check mode, what only the cloud can choose is null.
  returned: success, and any failure after the cloud was read
  type: list
  elements: dict
  contains:
    name:
      description: The instance's name.
      type: str
    deployment:
      description: Its deployment.
      type: str
    id:
      description: The server's ID, or null when there is none.
      type: str
    status:
      description: Nova's status, V(ABSENT) when there is no server, or V(UNKNOWN) when a failed task cannot tell.
      type: str
    changed:
      description: Whether the task changed this instance.
      type: bool
    error:
      description: Why this instance failed.
      returned: when it failed
      type: str
    primary_ip:
      description: The fixed address of the primary port. IPv4 if it has both.
      type: str
    access_ip:
      description: The floating IP of the primary port, else C(primary_ip).
      type: str
    drift:
      description:
        The differences that were left, each with C(option), C(declared), C(actual) and the C(step) of
        O(on_drift) that would apply it, or null.
      type: list
      elements: dict
    image_id:
      description: The image that the server or its boot volume was made from.
      type: str
    flavor:
      description: The flavor's name.
      type: str
    availability_zone:
      description: The server's zone.
      type: str
    metadata:
      description: The server's metadata, without our marks.
      type: dict
    tags:
      description: The server's tags, without our mark.
      type: list
      elements: str
    groups:
      description: Its inventory groups.
      type: list
      elements: str
    protected:
      description: Whether the server is protected.
      type: bool
      version_added: 1.1.0
    expires_at:
      description: When its lease ends, in UTC, or null.
      type: str
    volumes:
      description: Its volumes, each with C(name), C(id), C(size), C(status), C(owned) and C(keep).
      type: list
      elements: dict
    ports:
      description:
        - Its ports as declared. That is the NIC order, except that a guest sees a port added later as its last.
      type: list
      elements: dict
      contains:
        name:
          description: The port's name.
          type: str
        id:
          description: Its ID.
          type: str
        network:
          description: Its network's name.
          type: str
        network_id:
          description: Its network's ID.
          type: str
        mac_address:
          description: Its MAC address.
          type: str
        fixed_ips:
          description: Its addresses, each with C(subnet_id) and C(ip_address).
          type: list
          elements: dict
        address:
          description: The first of those.
          type: str
        ipv4:
          description: The first IPv4 address, or null.
          type: str
        ipv6:
          description: The first IPv6 address, or null.
          type: str
        floating_ip:
          description: Its floating IP, or null.
          type: str
        primary:
          description: Whether it is the primary port.
          type: bool
        owned:
          description: Whether it goes with the instance.
          type: bool
        trunk:
          description: The C(id) and C(subports) of the trunk whose parent it is, or null.
          type: dict
instance:
  description: The only entry of RV(instances).
  returned: when O(name) names one instance
  type: dict
managed_ports:
  description: The deployment's managed ports, the declared ones first, with the fields of RV(instances[].ports).
  returned: with RV(instances)
  type: list
  elements: dict
security_groups:
  description:
    - The managed groups, then the instances' own. Each has C(name), C(cloud_name), C(id), C(deployment), and
      C(instance), which is null for a managed group.
  returned: with RV(instances)
  type: list
  elements: dict
managed_networks:
  description: Each with C(cloud_name), C(id), C(deployment) and C(subnets), which have C(cidr) and C(gateway_ip).
  returned: with RV(instances), and empty unless the task declares that kind
  type: list
  elements: dict
  version_added: 1.1.0
managed_routers:
  description: Each with C(cloud_name), C(id), C(deployment), C(external_addresses) and C(subnet_ids).
  returned: with RV(instances), and empty unless the task declares that kind
  type: list
  elements: dict
  version_added: 1.1.0
managed_key_pairs:
  description: Each with C(cloud_name), C(id) and C(deployment).
  returned: with RV(instances), and empty unless the task declares that kind
  type: list
  elements: dict
  version_added: 1.1.0
managed_server_groups:
  description: Each with C(cloud_name), C(id), C(deployment), C(policy) and C(members).
  returned: with RV(instances), and empty unless the task declares that kind
  type: list
  elements: dict
  version_added: 1.1.0
actions:
  description:
    - What was done, or in check mode would be, with rollbacks and pruning. Each has C(instance), C(action), C(kind),
      C(name) and, unless it is a creation, C(id).
    - An action is V(create), V(update), V(attach), V(detach), V(adopt), V(move), V(release), V(resize), V(rebuild),
      V(replace) or V(delete).
    - A deletion has a C(reason), which is V(teardown), V(undeclared), V(expired), V(last_user_gone), V(never_ran),
      V(soft_deleted), V(leftover), V(replaced) or V(rollback). So has an edit that was rolled back.
    - When a guard has refused the run, this is the plan that it refused.
  returned: with RV(instances)
  type: list
  elements: dict
plan:
  description:
    - What was done, or in check mode would be, as JSON that O(approved_plan) takes back. It holds no secret.
    - It has a C(version), and is bound to the project, the region and the declaration.
  returned: with RV(instances)
  type: dict
  version_added: 1.1.0
plan_text:
  description: The same for people, as the roles and C(--diff) print it. Its wording may change in any release.
  returned: with RV(instances)
  type: str
  version_added: 1.1.0
may_delete:
  description:
    - The IDs that a cleanup after this run may delete, for O(portkeeper.openstack.orphan_port_cleanup#module:approved).
      They are those that the plan deletes, and those of what this run made and could not roll back.
  returned: with RV(instances), when O(approved_plan) is given
  type: list
  elements: str
  version_added: 1.1.0
deletions:
  description: How many instances and floating IPs the plan destroys, as O(max_deletions) counts them.
  returned: with RV(instances)
  type: int
  version_added: 1.1.0
undeclared:
  description: The deployment's instances that have a server, that the task does not list, and that it leaves.
  returned: with RV(instances)
  type: list
  elements: str
  version_added: 2.0.0
refused:
  description: Whether a guard, a plan or a mistake in the options stopped the task before its first write.
  returned: always
  type: bool
  version_added: 1.1.0
spared:
  description:
    - The deployment's floating IPs from before the run, as entries for
      O(portkeeper.openstack.orphan_port_cleanup#module:exclude), so that a cleanup after the failure releases none.
  returned: when O(state=present) fails and was not refused
  type: list
  elements: dict
  version_added: 1.1.0
unresolved:
  description: The names that O(plan_unresolved) went past.
  returned: with RV(instances), when O(state=present)
  type: list
  elements: str
"""

from ..module_utils._options.instances import OPTIONS, parse
from ..module_utils._planning.request import Request
from ..module_utils._report.report import Report
from ..module_utils._tasks.module import Module, Task
from ..module_utils._tasks.provision import Provision
from ..module_utils._tasks.release import Release
from ..module_utils._tasks.teardown import tear_down


def work(task: Task, request: Request) -> Report:
    if request.state == "present":
        return Provision(task, request).run()
    return tear_down(task, request) if request.state == "absent" else Release(task, request).run()


MODULE = Module(OPTIONS, parse, work)

if __name__ == "__main__":
    MODULE.main()
