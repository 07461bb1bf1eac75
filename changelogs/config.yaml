---
title: portkeeper.openstack
changes_file: changelog.yaml
changes_format: combined
changelog_nice_yaml: true
keep_fragments: false
output:
  - {file: CHANGELOG.rst, format: rst}
notesdir: fragments
prelude_section_name: release_summary
prelude_section_title: Summary
sections:
  - [breaking_changes, Upgrading]
  - [major_changes, Major changes]
  - [minor_changes, New]
  - [deprecated_features, Deprecated]
  - [removed_features, Removed]
  - [security_fixes, Security fixes]
  - [bugfixes, Fixed]
  - [known_issues, Known issues]
