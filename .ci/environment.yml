# The linters, and the compiler of the sanitizers and fuzzers. `make lint` installs them into .env/lint.
channels: [conda-forge, nodefaults]
dependencies:
  - clang-tools=22
  - clang-format=22
  - clangxx=22
  - compiler-rt=22
  - llvm-tools=22
  - python=3.12
  - ruff=0.16
  - mypy=1.20
