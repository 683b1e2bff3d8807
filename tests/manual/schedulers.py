"""Runs a crontab, an Airflow DAG and a Kubernetes CronJob as their schedulers would, once each."""

import json
import os
import re
import subprocess
from pathlib import Path

from tests.support.command import ROOT, WEIR

PROGRAMS = ROOT / ".env/schedulers/bin"
# The logical date of a DAG's run.
DAY = "2024-12-30"


def _run(command, environment):
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_crontab(text):
    """With cron's bare environment, and its rule that an unescaped % ends the command."""
    environment = {"HOME": str(Path.cwd()), "PATH": "/usr/bin:/bin"}
    for line in text.splitlines():
        if setting := re.fullmatch(r"(\w+)=(.*)", line):
            environment[setting[1]] = setting[2]
        elif line and not line.startswith("#"):
            (command,) = re.findall(r"^(?:[\d*/,-]+ +){5}(.*)", line)
            _run(
                ["/bin/sh", "-c", re.split(r"(?<!\\)%", command)[0].replace("\\%", "%")],
                environment,
            )


def run_dag(code, scratch):
    """`airflow dags test` runs the tasks in its own process, and listens nowhere."""
    (scratch / "dags").mkdir(parents=True)
    (scratch / "dags/example.py").write_text(code)
    environment = os.environ | {
        "AIRFLOW_HOME": str(scratch),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "PATH": f"{Path(WEIR).parent}:{PROGRAMS}:{os.environ['PATH']}",
    }
    (name,) = re.findall(r'dag_id="(.*?)"', code)
    _run([PROGRAMS / "airflow", "db", "migrate"], environment)
    _run([PROGRAMS / "airflow", "dags", "test", name, DAY], environment)


def run_cron_job(manifest, scratch):
    """The manifest is checked against Kubernetes's schema. Its command runs with no container."""
    file = scratch / "manifest.yaml"
    file.write_text(manifest)
    _run([PROGRAMS / "kubernetes-validate", "--strict", file], os.environ)
    to_json = "import json, sys, yaml; print(json.dumps(yaml.safe_load(open(sys.argv[1]))))"
    job = json.loads(_run([PROGRAMS / "python", "-c", to_json, file], os.environ))
    (container,) = job["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"]
    _run([WEIR if word == "weir" else word for word in container["command"]], os.environ)
