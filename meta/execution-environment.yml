---
version: 1
dependencies:
  python: requirements.txt
