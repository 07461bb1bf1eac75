"""Spares the services work that changes no answer. The tests wait for little else than their CPU."""

import threading
from typing import Any

IDLE_SECONDS = 1


def deliver_messages_at_once() -> None:
    """The in-memory transport looks for messages twenty times a second, busy or not."""
    from oslo_messaging._drivers import base, impl_fake

    arrival = threading.Condition()
    deliver = impl_fake.FakeExchange.deliver_message

    def deliver_and_wake(*arguments: Any, **options: Any) -> None:
        deliver(*arguments, **options)
        with arrival:
            arrival.notify_all()

    def poll(listener: Any, timeout: float | None = None) -> Any:
        with arrival:
            while not listener._stopped.is_set():
                for target in listener._targets:
                    exchange = listener._exchange_manager.get_exchange(target.exchange)
                    context, message, replies, requeue = exchange.poll(target, listener._pool)
                    if message is not None:
                        return impl_fake.FakeIncomingMessage(context, message, replies, requeue)
                if not arrival.wait(IDLE_SECONDS if timeout is None else timeout) and timeout is not None:
                    break
        return None

    impl_fake.FakeExchange.deliver_message = deliver_and_wake
    impl_fake.FakeListener.poll = base.batch_poll_helper(poll)


def join_what_neutron_loads_by_subquery() -> None:
    """Before its models are imported. Three of a port's rows are, which takes a sixth of Neutron's time."""
    from sqlalchemy import orm

    backref = orm.backref

    def joined_backref(name: str, **options: Any) -> Any:
        is_single = options.get("lazy") == "subquery" and options.get("uselist") is False
        return backref(name, **options | ({"lazy": "joined"} if is_single else {}))

    orm.backref = joined_backref


def read_policies_once() -> None:
    """Each check of each attribute would look at the files again."""
    from oslo_policy.policy import Enforcer

    load = Enforcer.load_rules

    def load_if_needed(enforcer: Any, force_reload: bool = False) -> None:
        if force_reload or enforcer._need_check_rule or len(enforcer.rules) < len(enforcer.registered_rules):
            load(enforcer, force_reload)

    Enforcer.load_rules = load_if_needed


def tune_database_engines() -> None:
    """Neutron has more statements than the default cache holds, and no connection of the lab's goes stale."""
    import sqlalchemy

    create = sqlalchemy.create_engine
    tuned = {"query_cache_size": 5000, "pool_pre_ping": False, "pool_use_lifo": True}
    sqlalchemy.create_engine = lambda url, **options: create(url, **options | tuned)
