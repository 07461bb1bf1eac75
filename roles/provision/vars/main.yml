---
# The teardown role uses these too.

# The modules read null as the deployment "default", and refuse empty text.
__portkeeper_deployment: "{{ portkeeper_deployment | default('', true) }}"
# What is not given must not hide the play's own module_defaults.
__portkeeper_given_connection: >-
  {{ __portkeeper_connection | dict2items | rejectattr('value', 'in', [none, '']) | items2dict }}
# The words that the modules read as true and false. The bool filter knows others, and differs between versions.
__portkeeper_yes: ["true", "yes", "on", "y", "1"]
__portkeeper_no: ["false", "no", "off", "n", "0"]
# Twice as long as instance_with_ports allows another run between making its ports and requesting their server.
__portkeeper_rival_age: 1m
__portkeeper_is_limited: "{{ portkeeper_limit | default('*') | string | trim != '*' }}"
__portkeeper_acted_on: "{{ portkeeper_result.instances | default([]) | map(attribute='name') | list }}"
