"""OAuth with a workload identity's token in place of a client secret."""

import pytest

from testbed.stand_ins import http_server
from testbed.waiting import wait_for

JWT_BEARER = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"


@pytest.fixture
def federated(new_job, broker, cleanup, tmp_path):
    """A job, the file that it proves its identity with, and the requests that its provider got."""
    job, file, requests = new_job(), tmp_path / "identity-token", []

    def provider(request):
        requests.append(request)
        return 200, {"access_token": broker.token(job.user, 600), "expires_in": 3}

    oidc = {
        "tokenEndpoint": cleanup.enter_context(http_server(provider)),
        "clientId": job.user,
        "clientAssertionFile": str(file),
    }
    job.connect("LOGIN", sasl={"mechanism": "OAUTHBEARER", "oidc": oidc}).allow(job.user)
    # Confluent Cloud gives its addresses in this form.
    job.spec["kafka"]["bootstrapServers"] = f"SASL_SSL://{broker.addresses['LOGIN']}"
    return job, file, requests


def test_a_token_file_logs_in_and_is_read_again_for_each_token(federated):
    job, file, requests = federated
    file.write_text("eyJa.canary-1.c_g\n")
    job.start().await_copy()
    assert "authorization" not in requests[0].headers
    assert requests[0].fields == {
        "grant_type": "client_credentials",
        "client_id": job.user,
        "client_assertion_type": JWT_BEARER,
        "client_assertion": "eyJa.canary-1.c_g",
    }
    file.with_suffix(".new").write_text("eyJa.canary-2.c_g")
    file.with_suffix(".new").replace(file)
    wait_for("the new token", lambda: "canary-2" in requests[-1].fields["client_assertion"])
    job.assert_healthy()
    job.assert_no_leak()


def test_a_file_that_is_missing_or_holds_no_token_is_named_and_not_sent(federated):
    job, file, requests = federated
    job.launch()
    for cause in ["can't be read", "doesn't hold a signed JWT"]:
        [error] = job.workers.preflight()[:1]
        assert error["code"] == "KAFKA_TOKEN_UNAVAILABLE"
        assert f"{file} {cause}" in error["message"]
        file.write_text("password=canary")
    assert requests == []
    job.assert_no_leak()
