import socket

from keystoneauth1.session import Session

from ansible_collections.portkeeper.openstack.plugins.module_utils._cloud.login import _set_up_connections


def test_a_connection_to_a_proxy_sends_at_once_and_is_kept_alive():
    session = Session()
    _set_up_connections(session, 12)

    pool = session.adapters["https://"].proxy_manager_for("http://proxy.test").connection_from_url("https://cloud.test")

    wanted = {(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1), (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)}
    assert wanted <= set(pool.conn_kw["socket_options"]) and pool.pool.maxsize == 12
