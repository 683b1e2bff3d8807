# What judges the recipe for schedulers. Airflow pins many libraries, so it is kept from the others.
# `make test` installs it into .env/schedulers.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - pip
  - pip:
      - apache-airflow-core==3.4.1
      - apache-airflow-providers-standard==1.23.0
      - kubernetes-validate==1.37.0
