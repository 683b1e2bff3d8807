# The linters. `make lint` installs them into .env/lint.
channels: [conda-forge, nodefaults]
dependencies:
  - clang-tools=21
  - clang-format=21
  - clang-21
  - python=3.12
  - ruff=0.16
  - mypy=1.20
