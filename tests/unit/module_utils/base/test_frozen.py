"""Frozen is held to the standard library's frozen dataclass."""

import pickle
import random
from dataclasses import KW_ONLY, FrozenInstanceError, asdict, dataclass, field, replace
from functools import cached_property

import pytest

from ansible_collections.portkeeper.openstack.plugins.module_utils._base.frozen import Frozen


def declare(base, decorate):
    @decorate
    class Parent(base):
        first: int
        second: int = 1

    @decorate
    class Child(Parent):
        made: tuple = field(default_factory=tuple)
        _: KW_ONLY
        needed: int
        second: int = 2
        uncompared: int = field(default=0, compare=False)
        secret: int = field(default=0, repr=False)

    Child.__qualname__ = "Child"
    return Child


Ours, Standard = declare(Frozen, lambda cls: cls), declare(object, dataclass(frozen=True))


class Bag(Frozen, kw_only=True):
    items: list = field(default_factory=list)

    @cached_property
    def count(self):
        return len(self.items)


def made(cls, args, named):
    try:
        return cls(*args, **named)
    except TypeError:
        return None


def test_it_is_made_compared_and_shown_as_a_dataclass_is():
    chance, pairs = random.Random(1), []
    names = ["first", "second", "made", "needed", "uncompared", "secret", "unknown"]
    for _ in range(1500):
        args = [chance.randint(1, 2) for _ in range(chance.randint(0, 3))]
        named = {name: chance.randint(1, 2) for name in names if chance.random() < 0.4}
        ours, standard = made(Ours, args, named), made(Standard, args, named)
        assert repr(ours) == repr(standard), (args, named)
        if ours:
            assert list(vars(ours).items()) == list(vars(standard).items())
            assert asdict(replace(ours, needed=9)) == asdict(replace(standard, needed=9))
            pairs.append((ours, standard))

    assert 1 < len({standard for _, standard in pairs}) == len({ours for ours, _ in pairs}) < len(pairs)
    for ours, standard in pairs:
        assert [ours == other for other, _ in pairs] == [standard == other for _, other in pairs]


def test_records_of_different_classes_differ():
    class Other(Bag):
        pass

    assert Bag() == Bag() != Other() and Bag() != ([],)


def test_nothing_is_set_or_deleted_but_a_property_is_cached():
    bag = Bag(items=[1])

    for name in ("items", "other"):
        with pytest.raises(FrozenInstanceError):
            setattr(bag, name, [])
    with pytest.raises(FrozenInstanceError):
        del bag.items
    assert bag.count == 1 and replace(bag, items=[]).count == 0 and bag == Bag(items=[1])


def test_each_record_has_values_of_its_own():
    Bag().items.append(1)

    assert Bag().items == [] and pickle.loads(pickle.dumps(Bag(items=[2]))) == Bag(items=[2])


def test_kw_only_refuses_positions():
    with pytest.raises(TypeError):
        Bag([1])


def test_without_eq_a_record_and_its_subclasses_equal_only_themselves():
    class Unique(Bag, eq=False):
        pass

    class Heir(Unique):
        pass

    assert len({Unique(), Unique(), Heir(), Heir()}) == 4
