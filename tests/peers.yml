# The servers and runtimes of the peers. `make test` installs them into .env/peers.
channels: [conda-forge, nodefaults]
dependencies:
  - openjdk=17
  - maven=3.9
  - minio-server=2025.01
  - postgresql=18
