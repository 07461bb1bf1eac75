"""Why a test of tests/integration cannot run on the simulation. A new test says so itself: `pytest.mark.lab_only`."""

# A test that needs one of these fixtures, also through another.
FIXTURES = {
    "run_playbook": "it runs Ansible",
    "playbooks_of": "it runs Ansible",
    "lab": "it uses the lab's own services or projects",
    "fork_server": "it starts a module as a real process",
    "tls": "it needs a real connection",
}

# Each is `FILE` or `FILE::TEST`.
BY_REASON = {
    "it needs Keystone's logins, roles or pages": [
        *(
            f"cleanup/test_across_projects.py::test_{name}"
            for name in (
                "a_survey_writes_nothing_and_the_approved_run_removes_exactly_the_orphans",
                "bad_input_deletes_nothing",
                "a_reader_surveys_the_projects_of_its_roles",
                "every_project_is_surveyed_though_keystone_cuts_its_list_short",
                "a_member_of_two_projects_deletes_what_is_approved_in_each",
            )
        ),
        "clouds/test_logins.py",
        "mistakes/test_regions.py",
        "clouds/test_replies.py::test_a_public_clouds_rate_limit",
        "faults/test_other_clouds.py::test_an_application_credential",
        "faults/test_transient.py::test_logins_reads_and_deletes_are_retried",
        "faults/test_transient.py::test_an_expired_token_is_renewed",
        "faults/test_transient.py::test_credentials_that_stop_working_are_not_tried_over_and_over",
    ],
    "it takes a service out of Keystone's catalog": [
        "instances/test_volumes.py::test_a_cloud_without_cinder_refuses_only_volumes",
        "faults/test_other_clouds.py::test_the_least_cloud_that_will_do",
        "faults/test_other_clouds.py::test_what_the_cloud_lacks_is_named_before_any_write",
        "instances/test_volumes.py::test_a_cloud_without_cinder_refuses_only_volumes",
    ],
    "it needs Heat": [
        "cleanup/test_across_projects.py::test_another_projects_stack_keeps_its_port",
        "cleanup/test_kubernetes_tools.py::test_magnum_loses_only_what_has_neither_stack_nor_server",
        "cleanup/test_other_tools.py::test_a_sweep_removes_exactly_the_orphans",
        "cleanup/test_other_tools.py::test_limits_and_doubts_delete_nothing",
    ],
    "it needs Glance's snapshots, sharing, hiding or filters": ["clouds/test_images.py"],
    "it needs a server's host": [
        "clouds/test_compute.py::test_each_member_of_a_server_group_is_placed_before_the_next_is_requested"
    ],
    "it needs the binding of ports": [
        "clouds/test_networks.py::test_a_trunk_that_open_vswitch_holds_after_a_soft_delete_is_removed",
        "clouds/test_networks.py::test_a_trunk_that_open_vswitch_holds_on_a_running_server_costs_nothing",
        "clouds/test_networks.py::test_a_stale_orphans_trunk_on_open_vswitch_takes_an_admin",
        "clouds/test_networks.py::test_a_port_of_standalone_ironic_is_kept",
    ],
    "it needs a pool of floating IPs with several subnets": [
        "clouds/test_networks.py::test_a_floating_ip_from_one_subnet_of_the_pool"
    ],
    "it writes to Cinder's database": [
        "clouds/test_storage.py::test_a_key_that_cinder_holds_twice_can_still_be_changed"
    ],
    "it shares a network with another project": [
        "infrastructure/test_holds.py::test_another_projects_port_is_named_with_its_project",
        "cleanup/test_across_projects.py::test_what_the_living_use_outlasts_its_project",
    ],
    "it needs a subnet pool": ["infrastructure/test_lifecycle.py::test_a_subnet_takes_its_range_from_a_pool"],
    "it needs device tags": ["instances/test_changes.py::test_ports_come_and_go_without_replacing_the_others"],
    "it reads a server group by its ID": [
        "instances/test_fleet.py::test_a_fleet_takes_the_tasks_options_as_defaults_and_reruns_in_few_requests"
    ],
    "it needs port forwarding, Heat, Keystone or an admin's view of Octavia": [
        "cleanup/test_other_tools.py::test_requests_do_not_grow_with_the_plan",
        "cleanup/test_unseen_uses.py::test_a_balancers_vip_stays_with_its_address",
        "cleanup/test_unseen_uses.py::test_an_octavia_that_does_not_answer_keeps_and_none_keeps_nothing",
        "cleanup/test_unseen_uses.py::test_a_forwarding_keeps_its_floating_ip_and_its_port",
        "cleanup/test_unseen_uses.py::test_a_use_that_begins_after_the_plan_is_seen",
    ],
    "it tests the lab itself": ["test_lab.py"],
}
TESTS = {name: reason for reason, names in BY_REASON.items() for name in names}
