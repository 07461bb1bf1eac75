.PHONY: packaging test-matrix test-oldest test-newest

# The first of these Python versions that is on PATH, or in pyenv, and starts.
find_python = $(shell for version in $(1); do \
	for python in python$$version $${PYENV_ROOT:-$$HOME/.pyenv}/versions/$$version.*/bin/python; do \
		$$python -c 'import sys; print(sys.executable)' 2>/dev/null && exit; \
	done; done)

OLDEST_PYTHON ?= $(call find_python,3.10 3.11)
NEWEST_PYTHON ?= $(call find_python,3.15 3.14 3.13)

# One test for each place where the versions differ: the SDK's login and discovery, templating, and the plugin APIs.
MATRIX_TESTS ?= $(addprefix tests/integration/, \
	instances/test_bad_input.py::test_wrong_credentials_and_an_unreachable_cloud_get_short_errors \
	instances/test_field_cases.py::test_a_boot_that_cannot_be_scheduled_leaves_nothing \
	instances/test_volumes.py::test_a_volume_is_added_in_place_and_never_taken_away \
	cleanup/test_playbook.py::test_review_then_apply \
	inventory/test_inventory.py::test_text_from_the_cloud_stays_text_also_after_the_cache \
	playbooks/test_always.py::test_no_slip_widens_a_teardown_and_expired_takes_only_the_expired \
	playbooks/test_always.py::test_an_unchanged_run_of_our_playbook_cleans_up_and_reports_in_its_one_task \
	playbooks/test_guide.py::test_later_plays_get_the_hosts_of_the_inventory_plugin_and_no_secret_is_shown \
	playbooks/test_fork.py \
	mistakes/test_slips.py::test_hosts_that_would_prune_each_other_are_refused \
	mistakes/test_slips.py::test_so_is_the_module_on_several_hosts_or_in_a_loop \
	mistakes/test_slips.py::test_hosts_that_do_not_prune_each_other_are_let_be \
	mistakes/test_slips.py::test_a_cloud_under_the_modules_own_name_does_not_go_unheard \
	mistakes/test_slips.py::test_keep_that_is_only_declared_is_a_veto \
	mistakes/test_regions.py::test_one_of_several_regions_has_to_be_named \
	plans/test_playbooks.py::test_a_plan_is_read_saved_and_applied \
	hosts/test_journey.py::test_hosts_become_servers_get_their_addresses_and_fail_alone \
	hosts/test_bad_variables.py::test_all_mistakes_are_told_at_once_and_no_value_is_shown \
	hosts/test_whole_play.py::test_each_cloud_and_deployment_is_a_call_under_one_cap_and_one_plan \
	hosts/test_with_the_plugin.py::test_hostnames_lay_addresses_over_a_static_inventory \
	clouds/test_logins.py \
	playbooks/test_progress.py)

packaging: $(READY)
	$(BIN)/pytest tests/packaging

test-matrix: $(READY)
	$(ON_LAB) $(MAKE) --keep-going test-oldest test-newest

test-oldest: MATRIX_PYTHON = $(or $(OLDEST_PYTHON),$(error Set OLDEST_PYTHON to a Python 3.10 or 3.11))
test-oldest: MATRIX_PACKAGES = 'ansible-core==2.16.*' openstacksdk==4.0.0
test-newest: MATRIX_PYTHON = $(or $(NEWEST_PYTHON),$(error Set NEWEST_PYTHON to a Python 3.13 or newer))
test-newest: MATRIX_PACKAGES = ansible-core openstacksdk

test-oldest test-newest: test-%: $(READY)
	$(BIN)/uv venv --quiet --clear --python $(MATRIX_PYTHON) $(VENV)-$*
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(VENV)-$* $(MATRIX_PACKAGES)
	@$(VENV)-$*/bin/python --version; $(BIN)/uv pip freeze --quiet --python $(VENV)-$* | grep -E '^(ansible-core|openstacksdk)='
	TESTED_PYTHON=$(abspath $(VENV))-$*/bin/python $(ON_LAB) $(BIN)/pytest --numprocesses $(WORKERS) $(MATRIX_TESTS)
