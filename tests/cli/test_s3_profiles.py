"""Whose requests they are. Roles come from a mock of STS on loopback."""

import re
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl

import pyarrow as pa
import pytest

from tests.support.command import read, run, write
from tools.local_s3 import KEY, SECRET

ROLE = "arn:aws:iam::000000000000:role/"
VALID = f"aws_access_key_id={KEY}\naws_secret_access_key={SECRET}\n"
SOURCE = "aws_access_key_id=source\naws_secret_access_key=dummy\n"


class Sts(BaseHTTPRequestHandler):
    """The role `lake` has MinIO's keys, `denied` cannot be had, and others their name as key."""

    def do_POST(self):
        call = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        call["caller"] = re.search(r"Credential=(\w+)/", self.headers["Authorization"])[1]
        self.server.calls.append(call)
        role = call["RoleArn"].removeprefix(ROLE)
        status = 200
        content = f"""<AssumeRoleResponse><AssumeRoleResult><Credentials>
            <AccessKeyId>{KEY if role == "lake" else role}</AccessKeyId>
            <SecretAccessKey>{SECRET}</SecretAccessKey>
            <Expiration>{datetime.now(UTC) + self.server.life:%Y-%m-%dT%H:%M:%SZ}</Expiration>
            </Credentials></AssumeRoleResult></AssumeRoleResponse>"""
        if role == "denied":
            status = 403
            content = """<ErrorResponse><Error><Code>AccessDenied</Code>
                <Message>not trusted</Message></Error></ErrorResponse>"""
        self.send_response_only(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content.encode())


@pytest.fixture(scope="module")
def uri(minio, tmp_path_factory):
    table = tmp_path_factory.mktemp("profiles") / "t"
    write("upsert", table, pa.table({"id": [1]}), "--key", "id")
    return minio.upload(table, "profiles")


@pytest.fixture(autouse=True)
def sts(s3, monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_CONFIG_FILE", "config")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", "credentials")
    monkeypatch.setenv("AWS_PROFILE", "p")
    with ThreadingHTTPServer(("127.0.0.1", 0), Sts) as server:
        server.calls, server.life = [], timedelta(hours=1)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL_STS", f"http://127.0.0.1:{server.server_port}")
        yield server
        server.shutdown()


def profiles(config, credentials):
    Path("config").write_text(config)
    Path("credentials").write_text(credentials)


def test_a_profiles_role_is_assumed(uri, sts):
    more = "external_id=outer\nrole_session_name=nightly\nduration_seconds=900\n"
    profiles(f"[profile p]\nrole_arn={ROLE}lake\nsource_profile=s\n{more}", f"[s]\n{SOURCE}")
    assert read(uri).num_rows == 1
    (call,) = sts.calls
    names = ["caller", "ExternalId", "RoleSessionName", "DurationSeconds"]
    assert [call[name] for name in names] == ["source", "outer", "nightly", "900"]


def test_roles_can_form_a_chain_that_starts_with_a_profiles_own_keys(uri, sts):
    first = f"[first]\nrole_arn={ROLE}middle\nsource_profile=keys\n"
    profiles(
        f"[profile p]\nrole_arn={ROLE}lake\nsource_profile=first\n[profile keys]\n{SOURCE}", first
    )
    assert read(uri).num_rows == 1
    profiles(f"[profile p]\nrole_arn={ROLE}lake\nsource_profile=p\n", f"[p]\n{SOURCE}")
    assert read(uri).num_rows == 1
    assert [call["caller"] for call in sts.calls] == ["source", "middle", "source"]


def test_a_role_is_assumed_again_before_it_expires(uri, sts):
    profiles(f"[profile p]\nrole_arn={ROLE}lake\nsource_profile=s\n", f"[s]\n{SOURCE}")
    sts.life = timedelta(minutes=2)
    assert read(uri).num_rows == 1
    assert len(sts.calls) > 1


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (f"[profile p]\nrole_arn={ROLE}denied\nsource_profile=p", "not trusted"),
        (f"[profile p]\nrole_arn={ROLE}lake\nsource_profile=p\nmfa_serial=x", "MFA code"),
        (f"[profile p]\nrole_arn={ROLE}lake\nsource_profile=gone", "no AWS profile 'gone'"),
        (f"[profile p]\nrole_arn={ROLE}lake", "needs either a source_profile"),
        (
            f"[profile p]\nrole_arn={ROLE}lake\nsource_profile=q\n"
            f"[profile q]\nrole_arn={ROLE}lake\nsource_profile=q",
            "its own source_profile",
        ),
        (
            f"[profile p]\nrole_arn={ROLE}lake\nsource_profile=q\n"
            "[profile q]\ncredential_process=false",
            "run its credential_process",
        ),
    ],
    ids=["denied", "mfa", "missing source", "no source", "circle", "process"],
)
def test_a_role_that_cannot_be_had_is_not_replaced_by_other_keys(uri, s3, config, words):
    profiles(config + "\n", f"[p]\n{VALID}")
    done = run("read", uri)
    assert (done.returncode != 0, words in done.stderr.decode()) == (True, True), done.stderr
    assert s3.requests == []


def test_a_misspelled_profile_makes_no_request(uri, s3):
    profiles("", f"[default]\n{VALID}")
    done = run("read", uri)
    assert (done.returncode, b"no AWS profile 'p'" in done.stderr, s3.requests) == (2, True, [])
