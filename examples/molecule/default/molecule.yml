---
# A scenario on OpenStack. See docs/../examples/README.md.
driver:
  name: default
dependency:
  name: galaxy
  enabled: false
prerun: false
platforms:
  - name: web
    image: ${MOLECULE_IMAGE:-debian-12}
    flavor: small
    user: debian
    groups: [frontend]
  - name: db
    image: ${MOLECULE_IMAGE:-debian-12}
    flavor: medium
    user: debian
