from ansible_collections.portkeeper.openstack.plugins.filter.table import table


def test_columns_line_up_whatever_the_values():
    rows = [{"name": "a\nb\x1b", "ips": ["x", "y"], "size": 0}, {"name": "", "ips": None}]
    assert table(rows, ["name", "ips", "size"]) == ["NAME  IPS   SIZE", "a b   x, y  0", "-     -     -"]


def test_rows_past_the_limit_are_counted():
    assert table(({"n": n} for n in range(5)), ["n"], 2) == ["N", "0", "1", "and 3 more"]
    assert table([{"n": 1}], ["n"], 1) == ["N", "1"]
    assert table([], ["n"]) == []
