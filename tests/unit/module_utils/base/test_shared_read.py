import threading

import pytest

from ansible_collections.portkeeper.openstack.plugins.module_utils._base.parallel import SharedRead, each


def test_each_gets_a_read_that_began_after_it_asked():
    reads, begun, may_end = [], threading.Event(), threading.Event()

    def fetch(keys):
        reads.append(set(keys))
        begun.set()
        may_end.wait()
        return set(keys)

    read = SharedRead(fetch)
    first = threading.Thread(target=read, args=["first"])
    first.start()
    begun.wait()
    threading.Timer(0.1, may_end.set).start()
    answers = each(read, "abc")
    first.join()
    assert reads[0] == {"first"} and all(key in answer for key, answer in zip("abc", answers, strict=True))


def test_only_the_leader_gets_the_failure_of_a_shared_read():
    def fetch(keys):
        if len(keys) > 1 or "leader" in keys:
            raise LookupError
        return keys

    read, answers = SharedRead(fetch), []
    follower = threading.Timer(0.02, lambda: answers.append(read("follower")))
    follower.start()
    with pytest.raises(LookupError):
        read("leader", 0.1)
    follower.join()
    assert answers == [{"follower"}]
