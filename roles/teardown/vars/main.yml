---
# A value that is neither true nor false counts as true here, which is the narrower reading. The module refuses it.
__portkeeper_only_expired: >-
  {{ portkeeper_expired | default('', true) | string | trim | lower not in [''] + __portkeeper_no }}
__portkeeper_removes_all: >-
  {{ portkeeper_all | default('') | string | trim | lower in __portkeeper_yes
     and not __portkeeper_only_expired | bool }}
