"""Passwords, certificates and tokens that change while a query runs under load."""

import time

from testbed.background import repeating
from testbed.manifests import unique
from testbed.secure_kafka import SESSION_SECONDS
from testbed.waiting import wait_for


def outlast(job, seconds):
    """Returns once rows that were sent after so long have come through."""
    until = time.monotonic() + seconds
    wait_for(f"{seconds} s", lambda: job.await_copy() and time.monotonic() > until)
    job.await_copy()


def test_a_scram_password_and_then_its_user_are_rotated_under_load(new_job, broker):
    job = new_job().with_password().start()
    with repeating(lambda: job.send(50), every=0.05):
        # The broker changes first, and the Secret lags behind it as a kubelet's does.
        broker.set_password(job.user, "canary-second")
        fault = job.await_degraded()
        assert fault["code"] == "KAFKA_AUTHENTICATION_FAILED", fault
        job.rotate({"password": "canary-second"})
        job.await_status("it to recover", lambda it: not it["degraded"])
    job.assert_healthy()

    # A broker ends a session whose user changes, which MSK's roles also run into.
    first, second = job.user, unique("user")
    broker.set_password(second, "canary-third")
    job.allow(second)
    with repeating(lambda: job.send(50), every=0.05):
        job.rotate({"username": second, "password": "canary-third"})
        broker.set_password(first, "forgotten")
        job.workers.await_checkpoint()
    outlast(job, SESSION_SECONDS)
    job.assert_healthy()
    job.assert_no_leak()


def test_a_new_certificate_is_taken_at_a_checkpoint_and_a_broken_one_is_not(new_job, broker):
    job = new_job().with_certificate().start()
    first, second = job.user, broker.authority.issue("second")
    job.allow("CN=second")
    with repeating(lambda: job.send(50), every=0.05):
        job.rotate({"tls.crt": second.pem})
        wait_for("a warning", lambda: "is not the key of" in job.workers[0].stderr)
        job.rotate({"tls.key": second.encrypted_key("canary-phrase")})
        wait_for("a second life", lambda: job.workers[0].stderr.count('"starting"') == 2)
        job.workers.await_state("Running")
        for right in job.rights:
            broker.revoke(first, *right)
        job.workers.await_checkpoint()
    job.assert_healthy()
    job.assert_no_leak()


def test_tokens_are_renewed_with_a_rotated_secret_and_after_the_providers_outage(new_job, provider):
    provider.seconds = 2
    job = new_job().with_tokens(provider).start()
    with repeating(job.send, every=0.2):
        provider.true_seconds = 2
        provider.clients[job.user] = "canary-second"
        job.rotate({"client-secret": "canary-second"})
        wait_for("a token for the new secret", lambda: "canary-second" in provider.issued)
        provider.is_down = True
        fault = job.await_degraded()
    assert (fault["code"], "HTTP 503" in fault["message"]) == ("KAFKA_TOKEN_UNAVAILABLE", True)
    provider.seconds = provider.true_seconds = 600
    provider.is_down = False
    job.assert_healthy()
    job.assert_no_leak()
