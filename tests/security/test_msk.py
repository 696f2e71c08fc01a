"""IAM logins, through a relay that stands in for MSK's: it takes a token only if AWS's own signer
makes the same one, and then logs the client in to Apache Kafka."""

import base64
import struct
from datetime import datetime
from types import SimpleNamespace
from unittest import mock
from urllib.parse import parse_qsl, urlsplit

import pytest
from aws_msk_iam_sasl_signer import MSKAuthTokenProvider
from botocore.credentials import CredentialProvider, Credentials

from testbed.manifests import unique
from testbed.pod_identity import agents_answer, with_agent, without_keys
from testbed.stand_ins import http_server, relay
from testbed.waiting import wait_for

REGION = "eu-west-1"
SASL_AUTHENTICATE = 36


def parsed(token):
    url = urlsplit(base64.urlsafe_b64decode(token + "==").decode())
    return url[:3], dict(parse_qsl(url.query))


def signed_by_aws(credentials, time):
    provider = mock.Mock(CredentialProvider, load=lambda: credentials)
    with mock.patch("botocore.auth.get_current_datetime", return_value=time):
        token, _ = MSKAuthTokenProvider.generate_auth_token_from_credentials_provider(
            REGION, provider
        )
    return token


@pytest.fixture
def msk(cleanup, broker):
    """`keys` has the credentials that it knows, by their id. `logins` has those that were used."""
    msk = SimpleNamespace(keys={}, logins=[], differences=[], signed=set(), refused=set())

    def exchange(token):
        place, fields = parsed(token)
        key_id = fields["X-Amz-Credential"].partition("/")[0]
        time = datetime.strptime(fields["X-Amz-Date"], "%Y%m%dT%H%M%SZ")
        their_place, theirs = parsed(signed_by_aws(msk.keys[key_id], time))
        if "=" in token or (place, fields) != (their_place, theirs | {"User-Agent": "rtq"}):
            msk.differences.append((place, fields, theirs))
            return token
        msk.logins.append(key_id)
        msk.signed.add(time)
        return token if time in msk.refused else broker.token("iam", 900)

    async def take(reader):
        request = await reader.readexactly(int.from_bytes(await reader.readexactly(4)))
        head, bearer, rest = request.partition(b"n,,\1auth=Bearer ")
        if int.from_bytes(request[:2]) == SASL_AUTHENTICATE and bearer:
            login = bearer + exchange(rest.rstrip(b"\1").decode()).encode() + b"\1\1"
            request = head[:-4] + struct.pack(">i", len(login)) + login
        return struct.pack(">i", len(request)) + request

    tls = broker.certificate.server_context()
    cleanup.enter_context(relay(broker.relay, broker.addresses["RELAYED"], take, tls))
    yield msk
    assert msk.differences == []


def on_msk(job, **sasl):
    sasl |= {"mechanism": "AWS_MSK_IAM", "region": REGION}
    job.spec["kafka"] = {"bootstrapServers": job.broker.relay, "sasl": sasl}
    # It stands for a public authority.
    job.env["SSL_CERT_FILE"] = str(job.broker.authority.root.file)
    return job.allow("iam")


def test_a_pods_identity_logs_in_and_its_token_is_renewed_before_it_expires(
    msk, new_job, cleanup, tmp_path
):
    def agent(request):
        assert request.headers["authorization"] == "the pod's token"
        credentials = Credentials(unique("ASIA"), unique("canary"), unique("canary+/="))
        msk.keys[credentials.access_key] = credentials
        return 200, agents_answer(*credentials.get_frozen_credentials()[:3], seconds=6)

    (tmp_path / "token").write_text("the pod's token")
    job = on_msk(new_job())
    job.env |= with_agent(cleanup.enter_context(http_server(agent)), tmp_path / "token")
    job.start().await_copy()
    first = set(msk.logins)
    wait_for("a login with newer credentials", lambda: set(msk.logins) - first)
    job.assert_healthy()
    job.assert_no_leak()
    assert "aHR0cHM6" not in job.workers.told()


def test_a_new_token_is_signed_in_the_roles_session_for_as_long_as_that_lasts(
    msk, new_job, cleanup, tmp_path
):
    def agent(_):
        credentials = Credentials(unique("ASIA"), "canary", "canary")
        msk.keys[credentials.access_key] = credentials
        return 200, agents_answer(*credentials.get_frozen_credentials()[:3], seconds=3600)

    (tmp_path / "token").write_text("the pod's token")
    job = on_msk(new_job())
    job.env |= with_agent(cleanup.enter_context(http_server(agent)), tmp_path / "token")
    job.start().await_copy()
    # A client whose token is refused when it logs in again asks for another.
    msk.refused = set(msk.signed)
    wait_for("a second token", lambda: msk.signed - msk.refused)
    job.await_copy()
    assert len(msk.keys) == 1


def test_an_access_key_in_a_secret_logs_in(msk, new_job, cleanup):
    msk.keys["AKIA"] = Credentials("AKIA", "canary")
    job = new_job()
    job.env |= without_keys(cleanup.enter_context(http_server(lambda _: (404, ""))))
    on_msk(job, username="AKIA", password=job.secret("password", "canary")).start().assert_healthy()
    assert job.workers.preflight() == []
    job.assert_no_leak()
