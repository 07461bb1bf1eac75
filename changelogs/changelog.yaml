---
ancestor: null
releases:
  1.0.0:
    changes:
      release_summary: The first release, with the roles and playbooks ``provision``, ``teardown`` and ``cleanup``,
        the inventory plugin ``instances``, and the filters ``hosts`` and ``table``.
    modules:
      - description: Show what exists for one deployment or for all, with leftovers and quota use.
        name: deployment_info
        namespace: ''
      - description: Create, change and remove servers together with their ports, leaving nothing behind.
        name: instance_with_ports
        namespace: ''
      - description: Delete orphaned ports, security groups, floating IPs and trunks, with proof for each.
        name: orphan_port_cleanup
        namespace: ''
    release_date: '2026-12-26'
  1.1.0:
    changes:
      minor_changes:
        - 'Cleanup across a cloud: ``projects``, ``all_projects``, the selectors ``project_gone`` and ``blocking``,
          and the results ``projects``, ``idle`` and ``cloud``. Items name their project, description and tags.'
        - The playbook ``survey`` examines every project and only reads. Its page ranks projects and saves an approval.
          The cleanup role gains ``portkeeper_cleanup_projects``, ``_all_projects``, ``_json`` and ``_metrics``.
        - AWX gains a nightly workflow and a question for ``on_drift``.
        - '``made_by`` knows ``cloud_provider_openstack``, ``kuryr`` and ``magnum``. What their live clusters need
          is kept, whichever selector names it. Magnum''s leftovers are reported as ``magnum``, and ``made_by: heat``
          still selects them.'
        - The roles and playbooks ``provision_hosts`` and ``teardown_hosts`` make the inventory the declaration.
        - The inventory plugin's ``hostnames`` lays addresses over a static inventory instead of doubling it.
        - 'Import with ``declaration_info`` and the playbook ``import``; ``adopt: all``; ``moved_from``; ``state:
          released`` and the playbook ``release``. Adoption keeps the descriptions that it replaces.'
        - '``on_drift`` takes ``resize``, ``rebuild`` and ``replace``, with ``batch_size`` and ``track_image``.
          ``drift`` names the ``step``.'
        - '``power_state``; a port''s ``extra_dhcp_opts``, ``dns_domain`` and ``admin_state_up``; a group''s ``stateful``.
          A tag that we set on a managed port or group comes off when it is no longer declared. A flavor that is
          too small for its image is refused.'
        - Managed networks, routers, key pairs and server groups. A teardown with ``prune`` lists these kinds.
        - 'For fleets: ``availability_zones``, ``user_data_template``, an instance''s ``floating_ip``, lists of
          ports and prefixes in a rule, ``cloud_name``, a volume''s ``description``, ``prune_except`` and ``batch``.'
        - 'Guards: ``protect``, ``unprotect``, ``max_deletions``, ``limit`` and ``ignore_changes``, in the module,
          the roles and the AWX surveys. Load the surveys again to get their questions.'
        - Plans as text and as JSON, and ``approved_plan``. ``--diff`` prints the text, so the ``diff`` of ``instance_with_ports``
          has ``prepared`` in place of ``before`` and ``after``, which are in ``plan``.
        - The provision and teardown roles fail in their last task, with the message alone. ``portkeeper_result``
          has the rest.
        - Each deletion has a ``reason`` in ``actions``, which is proven again just before the request.
        - Edits by hand are met with two witnesses. Marks stay format 1, with more fields in the manifest and more
          kinds of tag. Nothing has to be migrated.
        - Teardown obeys a declared ``keep``. A renamed port keeps its address. ``prune`` waits for boots.
        - The roles' cleanup does not run after a refusal, and releases no older floating IP after a failed provision.
        - Runs that could destroy something by mistake are refused.
        - An ``ACTIVE`` port is never deleted on Nova's 404 alone, nor a floating IP of ours on a port that we did
          not put it on.
        - 'More clouds: OVN, Open vSwitch''s trunks, MariaDB, routed networks, unified limits, multiattach volumes,
          volume zones, lagging replicas, and images that are snapshots of volume-backed servers.'
        - A floating IP can come from one ``subnet``. Members of a server group are placed one after the other.
        - A volume without a zone is made in its server's, where Cinder has it. If its type has no back end there,
          give its ``availability_zone``.
        - The volumes that Nova makes from a snapshot image go with the server.
      release_summary: A deployment's whole life, and a whole cloud's leaks.
    modules:
      - description: Describe servers that run already, as a declaration that adopts them.
        name: declaration_info
        namespace: ''
    release_date: '2026-12-29'
  2.0.0:
    changes:
      breaking_changes:
        - 'provision, teardown - ``on_drift`` is ``fail`` by default. Drift now includes a floating IP that someone
          moved, and an edit to what has lost its mark. **Step:** Apply it, list it in ``ignore_changes``, or give
          ``on_drift: warn``.'
        - provision, teardown - ``prune`` refuses to destroy two or more instances that are half or more of the
          deployment. **Step:** Give ``max_deletions``, or an approved plan.
        - 'provision, teardown - A floating IP that is no longer declared is not released. **Step:** Give ``floating_ip:
          false``, or ``prune``.'
        - provision, teardown - ``max_deletions`` counts released floating IPs. **Step:** Raise it where you release
          some.
        - 'provision, teardown - ``protect`` guards ports, addresses and volumes too, and outlasts the server. The
          task''s ``protect`` also guards what it shares. **Step:** Name those in ``unprotect``, or give them ``protect:
          false``. What was protected before stores the rest with its next change; to have that now, change a tag
          or metadata.'
        - provision, teardown - ``prune`` takes no volume that an earlier release made and whose server is gone.
          **Step:** Name the instance in ``unprotect``.
        - provision, teardown - Empty text, or an empty entry as in ``a,``, is refused where it would remove something.
          Empty ``keep`` always is. **Step:** Give the value, ``[]`` or ``false``.
        - provision, teardown - A ``moved_from`` or an ``id`` that names nothing is refused, and so is a teardown
          by a name that has yet to be moved to. **Step:** Drop the option for a new resource; provision before
          that teardown.
        - 'provision, teardown - ``adopt`` refuses a namesake that another deployment has, what a Heat stack has,
          and a description that it cannot keep. **Step:** Use ``moved_from`` or ``adopt: false``; take it out of
          the stack; clear the description.'
        - provision, teardown - A name that fits both something that another task manages and something else means
          the one in use, and is otherwise refused. So is a name that has passed to another network. **Step:** Give
          the ID.
        - 'provision, teardown - Groups and rules that would filter nothing are refused. **Step:** Give the port
          ``port_security_enabled``. For an instance with only ``existing`` ports, give ``security_group_rules:
          []``.'
        - provision, teardown - A provision is refused if one of its deletions is known to fail, and fails if it
          cannot store a lease. **Step:** Free or wake what the error names.
        - provision, teardown - Teardown keeps what is declared as ``existing`` or by ``address``, even with our
          mark. **Step:** Delete it by hand if it may go.
        - provision, teardown - A managed port stays while it is a load balancer's VIP or a forwarding's target.
          **Step:** Delete those first.
        - 'provision, teardown - A replacement keeps what the declaration leaves out, and its image where only the
          name has moved. It is refused while user data that the server may have is not declared. **Step:** Declare
          ``user_data``, or ``"#cloud-config"`` for none. Before Nova 2.100, give an adopted server ``scheduler_hints:
          {}`` too. ``track_image`` follows a name.'
        - provision, teardown - What Nova or Cinder would refuse is refused before the old server or disk goes,
          and so is a borrowed port with another ``dns_name``. **Step:** Change what the error names.
        - provision, teardown - An adopted server is held to the ``user_data``, ``scheduler_hints`` and ``server_group``
          that were declared at its adoption. **Step:** Declare them before you adopt. Release and adopt again what
          an earlier release adopted.
        - 'provision, teardown - A floating IP that is adopted is kept by a teardown. One that an earlier release
          adopted is not. **Step:** Give it ``keep: false``; give the older one ``keep: true``.'
        - provision, teardown - A declared volume or port that is to outlast its server is saved from Nova's deleting
          it, where that was refused or only warned of. Nothing has to be done.
        - 'provision, teardown - ``limit`` and ``--limit`` change only the shared things that their instances use.
          **Step:** Run without a limit, or give ``limit_shared: false`` in the list form.'
        - provision, teardown - A teardown or prune removes others' routes through the ports that it deletes. **Step:**
          Put the route on another next hop first.
        - provision, teardown - A volume that has grown without the guest being told fails each run. **Step:** Stop
          and start the server.
        - provision, teardown - Metadata, descriptions and DHCP options are stored as given, spaces and line ends
          included. **Step:** A plan that was saved with such a value has to be made again.
        - provision, teardown - A plan's ``unchanged`` no longer counts an instance with drift. **Step:** Add those
          of ``drift`` where you need the old number.
        - 'input, roles, inventories - ``db-{1..3}``, user data that looks like a file''s name or base64, and a
          small number without a unit in ``expires_in`` or ``min_age`` are errors. **Step:** For the literal meaning
          write ``db-[{]1..3}``, ``user_data: {literal: TEXT}`` or ``4s``.'
        - input, roles, inventories - It is an error to give a ``user_data_template`` without a placeholder, and
          a range that leaves one of ``availability_zones`` empty. **Step:** Give it as ``user_data``; list the
          names one by one.
        - input, roles, inventories - It is an error to give an unknown key that is null, or an empty ``ignore_changes``,
          on an ``existing`` port. **Step:** Leave it out.
        - 'input, roles, inventories - ``check_mode: true`` on a role acts as ``--check`` does, so no cleanup is
          predicted after a plan that succeeds. Nothing has to be done.'
        - input, roles, inventories - A cloud with several regions needs ``region_name``. **Step:** Give the one
          that the old warning named.
        - input, roles, inventories - A variable whose name is near one of ours is an error. **Step:** Correct or
          rename it.
        - input, roles, inventories - It is an error to give one of ours in a ``host_vars/`` or ``group_vars/``
          that the play does not load. **Step:** Move the folder beside the inventory, or use the role in a playbook
          beside it.
        - input, roles, inventories - It is an error to give a guard or an instance option in ``module_defaults``
          under the module's own name, which no role sees. **Step:** Use the role's variable.
        - input, roles, inventories - It is an error to give a rule that null, or an empty ``port_range_min``, would
          open to every address, port or protocol. **Step:** Leave that key out.
        - input, roles, inventories - It is an error to give an empty ``portkeeper_expired``, and an empty ``portkeeper_prune_except``
          beside prune. **Step:** Give ``false`` or ``[]``.
        - input, roles, inventories - It is an error to give ``portkeeper_plan_file`` in a real run without an approved
          plan, and ``portkeeper_instances`` in the hosts form. **Step:** Give the first only with ``--check``,
          and the second only for ``localhost``.
        - input, roles, inventories - In the hosts form, ``portkeeper_prune`` needs ``portkeeper_max_deletions``
          or an approved plan. **Step:** Give a number, or ``unlimited``.
        - input, roles, inventories - ``teardown_hosts`` with ``portkeeper_all`` is refused if it would leave an
          instance that no host declares. **Step:** Put the host back, or use the playbook ``teardown``.
        - input, roles, inventories - Tasks, hosts and loop items that would prune each other are refused, also
          over what they share. **Step:** Give one task the whole list.
        - input, roles, inventories - An inventory that fails, as while a cell of Nova is down, fails the command.
          **Step:** ``ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED=false`` makes it a warning.
        - input, roles, inventories - New plans and reports are their owner's alone. **Step:** ``chmod`` once a
          file that others read. A replaced file keeps its mode.
        - input, roles, inventories - In the hosts form, the lists of what is shared add up over a host's groups,
          where one group's replaced another's. **Step:** Give a group that is to have none ``[]``, or move the
          entry.
        - input, roles, inventories - Import takes VIPs and chosen addresses, and leaves what Kubernetes manages.
          What it leaves out is in ``skipped``, and no longer in ``notes``. **Step:** Read ``skipped``. ``include``
          takes more.
        - input, roles, inventories - The AWX surveys' old default answers turn the new guards off. **Step:** Load
          the surveys again.
        - input, roles, inventories - The roles' tasks have other names, and their errors name the variable, as
          in ``portkeeper_prune``. **Step:** Adjust what matches on either, such as ``--start-at-task``.
        - input, roles, inventories - A ``when`` on ``import_playbook`` of ``provision_hosts`` or ``teardown_hosts``
          is an error if it leaves out the first host and not all. **Step:** Give the condition to the role.
        - 'cleanup - Others'' resources are taken after a day, and ours still after ten minutes. **Step:** ``min_age:
          10m`` applies to both, also with an older ``approved.json``.'
        - cleanup - The tag ``keep`` keeps any resource. **Step:** Take it off what should go.
        - 'cleanup - ``kind: volume``, ``network`` or ``router`` also examines others'' resources, and a real run
          then needs ``approved`` or ``grace``. **Step:** To take only our own volumes, add ``made_by: portkeeper``
          to the entry.'
        - cleanup - The survey lists those kinds too, and servers, snapshots, load balancers and DNS records. **Step:**
          Give it a ``select`` if a job approves all that it finds.
        - cleanup - All that goes of a deleted project has the reason ``project_gone``, where some had ``server_gone``.
          **Step:** Change what filters by the reason.
        - cleanup - An unmarked floating IP that a DNS record names is kept. **Step:** Delete the record first.
        - cleanup - A load balancer's VIP, a forwarding's target, a route's next hop and a subnet's gateway or name
          server are kept. **Step:** Where Octavia answers 403, get a role that reads load balancers.
        - cleanup - An approval is refused in another cloud, region or project, and an approved run fails if it
          cannot read a project. **Step:** Survey where you apply.
        - cleanup - Metrics gain the label ``keystone``, and ``project_id`` in a run on one project. **Step:** Adjust
          queries that match on all labels.
        - cleanup - Where several reasons keep a resource, ``reason`` may give another of them than before. **Step:**
          Match on being kept, not on one reason.
        - 'cleanup - An entry of a list in ``instances`` is never read as YAML again. **Step:** Write ``- {name:
          w-2}`` without quotes.'
        - cleanup - The playbook ``survey`` reports no change, and outside AWX prints only its ranking. **Step:**
          Read the page, or ``portkeeper_result_summary``.
      bugfixes:
        - An approved plan holds the image's ID. A rerun recovers a server whose failed rebuild left its volumes
          reserved.
        - A managed port or group that was renamed to another's name is not deleted as its twin, and a volume that
          is renamed under one ``cloud_name`` is refused. Both made runs delete too much, or never end.
        - Import declares allocation pools, metadata as it is, and only a zone that the server is pinned to. It
          leaves out what Heat has.
        - A provision is not refused over a server that is being deleted, or over a router's interface that a
          simultaneous run has just made.
        - A survey follows Keystone's pages. Teardown deletes a port that a floating IP forwards to.
        - 'Names such as ``db: main`` pass as data, and variables that expand to millions of values are refused
          at once.'
      minor_changes:
        - A cleanup gives notice with ``grace``, writes an undo file for the playbook ``restore``, and takes servers,
          volumes, snapshots, load balancers, networks, routers and DNS records where ``kind`` names them.
        - The report's page keeps a review over a reload, says what an approval holds, sorts, and fits a narrow
          window.
        - 'Load balancers and DNS names: ``managed_load_balancers``, ``member_of`` and ``dns_records``. Members
          are drained before their server is disrupted. Import declares all three, and the cleanup takes our own
          leftovers.'
        - '``rebuild`` and ``replace`` by name, and ``on_drift`` for each instance. An adopted server can be replaced,
          also where Nova made its ports.'
        - A floating IP's ``keep`` and ``fixed_ip_address``, a port's ``floating_ips``, a rule's ``remote_address_group``,
          a router interface's ``ip_address``, and a managed port's ``id``.
        - The fact ``portkeeper_shared``. Under ``--limit``, later plays get the other hosts' addresses.
        - A JSON Schema lets an editor complete and check a vars file.
        - '``ansible-doc`` shows the type of each option within ``instances``, ``defaults``, ``managed_ports``,
          ``boot_volume``, subports and a managed group''s rules, and says each role variable''s type.'
        - Each plan names the instances that exist and are not declared, as does the result ``undeclared``. ``declared_instances``
          names those of other tasks.
        - A protected instance whose server was deleted gets a new one on the same ports. The volumes of a leased
          one go when the lease ends.
        - Runs start sooner and send fewer requests. Routers and floating IPs are made while servers boot, and a
          survey reads a server's details only where a verdict needs them.
        - The playbooks print fewer tasks, and end with the plan. It counts the root disks that a rebuild erases,
          shows a new server's key pair, server group and ``protect``, and with ``--diff`` the values of metadata.
      release_summary: 'The guards are on by default. Load balancers, DNS names, and a cleanup with notice and undo
        are new.


        Marks, saved plans, reports and approvals of earlier releases keep working. To upgrade, run your playbooks
        with ``--check`` first: each refusal says what to type.'
    modules:
      - description: Make again the ports, security groups, trunks, floating IPs and DNS records that a cleanup
          deleted.
        name: orphan_restore
        namespace: ''
    release_date: '2026-12-31'
