.PHONY: test-production production-slice

test-production production-slice: export LAB_PROFILE := production

test-production: $(READY)
	$(ON_LAB) $(MAKE) --keep-going contract integration

# One test each of what only the profile can show: OVN, MariaDB and a back end that rounds.
production-slice: $(READY)
	$(ON_LAB) $(BIN)/pytest tests/integration/clouds tests/integration/infrastructure/test_faults.py \
		-k 'an_admin_on_ovn or change_only_their_case or a_mark_in_another_case or rounds_up or rerun-our-router'
