from itertools import count

import pytest

from ansible_collections.portkeeper.openstack.plugins.module_utils._base.errors import CloudError, Stopped
from ansible_collections.portkeeper.openstack.plugins.module_utils._base.parallel import ReadAhead


def test_a_read_that_was_begun_answers_one_call_with_its_arguments():
    ahead, numbers = ReadAhead(), {"a": count(), "b": count(10)}

    def read(key):
        return next(numbers[key])

    ahead.begin(read, "a")
    assert [ahead.result(read, key) for key in "baa"] == [10, 0, 1]


def failing_first(error):
    errors = [error]

    def read():
        if errors:
            raise errors.pop()
        return "fresh"

    return read


def test_its_failure_is_the_caller_s_unless_another_s_time_ran_out():
    ahead, refused, late = ReadAhead(), failing_first(CloudError("refused")), failing_first(Stopped("timed out"))
    ahead.begin(refused)
    ahead.begin(late)
    assert ahead.result(late) == "fresh"
    with pytest.raises(CloudError, match="refused"):
        ahead.result(refused)
