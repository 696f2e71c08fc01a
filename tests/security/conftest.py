"""Fixtures for the tests of logins and credentials. They share one secured broker."""

import base64
from urllib.parse import unquote_plus

import pytest

from testbed.job import Job
from testbed.manifests import from_secret, unique
from testbed.secure_kafka import secure_kafka
from testbed.servers import LOOPBACK
from testbed.stand_ins import http_server


class SecuredJob(Job):
    """Copies numbers over a connection that the test chooses. Its one Secret is `kafka`."""

    def __init__(self, folder, broker):
        super().__init__(folder, broker.kafka)
        del self.sink["kafka"]["bootstrapServers"]
        self.broker = broker
        self.values = self.secrets["kafka"] = {"ca.crt": broker.authority.root.pem}
        self.env = {"RTQ_LOG": "debug"}
        self.rights = [("READ", self.input), ("WRITE", self.output.topic)]
        self.user = unique("user")
        self.sent = 0

    def secret(self, key, value):
        self.values[key] = value
        return from_secret("kafka", key)

    def rotate(self, values):
        self.values |= values
        self.workers.set_secret("kafka", self.values)

    def connect(self, listener, **fields):
        tls = {} if listener == "CLEAR" else {"tls": {"ca": from_secret("kafka", "ca.crt")}}
        self.spec["kafka"] = {"bootstrapServers": self.broker.addresses[listener], **tls, **fields}
        return self

    def allow(self, user):
        self.user = user
        for right in self.rights:
            self.broker.grant(user, *right)
        return self

    def with_password(self, mechanism="SCRAM-SHA-512", listener="LOGIN"):
        user, password = "plain", self.broker.plain_password
        if mechanism != "PLAIN":
            user, password = self.user, unique("canary")
            self.broker.set_password(user, password, mechanism)
        sasl = {
            "mechanism": mechanism,
            "username": self.secret("username", user),
            "password": self.secret("password", password + "\n"),
        }
        return self.connect(listener, sasl=sasl).allow(user)

    def with_certificate(self, authority=None):
        certificate = (authority or self.broker.authority).issue(self.user)
        self.connect("MUTUAL").spec["kafka"]["tls"] |= {
            "certificate": self.secret("tls.crt", certificate.pem),
            "key": self.secret("tls.key", certificate.encrypted_key("canary-phrase")),
            "keyPassword": self.secret("phrase", "canary-phrase"),
        }
        return self.allow(f"CN={self.user}")

    def with_tokens(self, provider):
        provider.clients[self.user] = unique("canary+%/ ")
        oidc = {
            "tokenEndpoint": provider.url,
            "clientId": self.user,
            "clientSecret": self.secret("client-secret", provider.clients[self.user]),
            "scope": "read write",
            "audience": "kafka",
            "ca": self.broker.authority.root.pem,
            "extensions": {"logicalCluster": "lkc-1"},
        }
        return self.connect("LOGIN", sasl={"mechanism": "OAUTHBEARER", "oidc": oidc}).allow(
            self.user
        )

    def with_connection_string(self):
        text = self.secret("connection-string", self.broker.connection_string)
        self.spec["kafka"] = {"eventHubs": {"connectionString": text}}
        # It stands for a public authority.
        self.env["SSL_CERT_FILE"] = str(self.broker.authority.root.file)
        return self.allow("$ConnectionString")

    def start(self):
        self.restart = super().start().workers[0].status()["restart"]
        return self

    def send(self, count=10):
        self.kafka.produce(self.input, [{"a": a} for a in range(self.sent, self.sent + count)])
        self.sent += count

    def await_copy(self):
        """Sends some more, waits for every number so far, and returns them as they came."""
        self.send()
        wanted = set(range(self.sent))
        self.output.read_until(
            f"{self.sent} numbers",
            lambda: wanted <= self.output.latest("a").keys(),
            explain=self.workers.describe,
        )
        return [row["a"] for row in self.output.rows]

    def assert_healthy(self):
        """Every number came once and in order, and no attempt failed after the start."""
        assert self.await_copy() == list(range(self.sent))
        assert self.workers[0].status()["restart"] == self.restart

    def assert_no_leak(self):
        """Passwords are canaries, a token starts with `eyJ`, and a key is in PEM."""
        key = self.values.get("tls.key", "").splitlines()[1:-1]
        told = self.workers.told()
        assert [text for text in ("canary", "eyJ", *key) if text in told] == []


class Provider:
    """An identity provider whose tokens the broker accepts. Its refusals quote the request."""

    def __init__(self, broker):
        self.broker = broker
        self.clients = {}
        self.issued = []
        # How long a token is said to last, and how long the broker takes it.
        self.seconds = self.true_seconds = 600
        self.is_down = False

    def answer(self, request):
        login = base64.b64decode(request.headers["authorization"].removeprefix("Basic ")).decode()
        client, secret = map(unquote_plus, login.split(":"))
        wanted = {"grant_type": "client_credentials", "scope": "read write", "audience": "kafka"}
        if self.is_down:
            return 503, "down"
        if self.clients.get(client) != secret or request.fields != wanted:
            return 401, {"error": "invalid_client", "error_description": f"{login} is wrong"}
        self.issued.append(secret)
        return 200, {
            "access_token": self.broker.token(client, self.true_seconds),
            "expires_in": self.seconds,
        }


@pytest.fixture(scope="session")
def secured_broker(tmp_path_factory):
    with secure_kafka(tmp_path_factory.mktemp("secured")) as broker:
        yield broker


@pytest.fixture
def broker(secured_broker):
    yield secured_broker
    secured_broker.kafka.close()


@pytest.fixture
def new_job(cleanup, tmp_path, broker):
    return lambda: cleanup.enter_context(SecuredJob(tmp_path, broker))


@pytest.fixture
def provider(cleanup, broker):
    provider = Provider(broker)
    certificate = broker.authority.issue("provider", LOOPBACK)
    provider.url = cleanup.enter_context(http_server(provider.answer, certificate)) + "/token"
    return provider
