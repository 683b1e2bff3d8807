# What builds Weir. `make` installs it into .env/build.
channels: [conda-forge, nodefaults]
dependencies:
  - libarrow=23.0.1=*_cpu
  - libparquet=23.0.1
  - cli11=2
  - nlohmann_json=3
  - simdjson=4
  - zlib=1.3
  - gtest=1
  - gmock=1
  - gxx=14
  - sysroot_linux-64=2.28
  - cmake=4
  - ninja=1
  - ccache=4
  - mold=2
  - python=3.12
  - pip
