---
portkeeper_instances:
  - {name: web-2, flavor: unschedulable}
