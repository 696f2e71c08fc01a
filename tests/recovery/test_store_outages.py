"""A store that is down or slow is waited out, and costs no input."""

import socket
import socketserver
import threading
import time
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

OUTAGES = ("STORE_UNAVAILABLE", "CHECKPOINT_LEASE_LAPSED")


class SlowLink(socketserver.BaseRequestHandler):
    """Relays a connection to the server's `target`, holding what is sent for its `delay`."""

    def handle(self):
        with socket.create_connection(self.server.target) as upstream:
            threading.Thread(target=self.relay, args=(upstream, self.request), daemon=True).start()
            self.relay(self.request, upstream, self.server)

    @staticmethod
    def relay(source, destination, delaying=None):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                time.sleep(delaying.delay if delaying else 0)
                destination.sendall(data)
            destination.shutdown(socket.SHUT_WR)


@pytest.fixture
def slow_link(s3):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), SlowLink) as server:
        address = urlsplit(s3.url)
        server.target, server.delay = (address.hostname, address.port), 0
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_a_store_that_dies_or_hangs_is_reported_and_waited_out(counts, private_s3, await_outage):
    server, counts.s3 = private_s3
    counts.spec |= counts.s3.checkpoints()
    with counts.continuous_input():
        workers = counts.start(2)
        for fault, cure in [("freeze", "thaw"), ("kill", "start")]:
            counts.await_more_output()
            server(fault)
            assert counts.location in await_outage(workers, *OUTAGES)["message"]
            server(cure)
            workers.await_checkpoint()
            assert not workers[0].status().get("fault")
    counts.expect()
    assert "rtq-secret" not in workers[0].stderr


def test_rows_flow_while_a_slow_store_holds_checkpoints_up(counts, slow_link):
    endpoint = f"http://127.0.0.1:{slow_link.server_address[1]}"
    counts.spec["checkpoint"]["options"]["aws_endpoint"] = endpoint
    with counts.continuous_input():
        workers = counts.start(2)
        slow_link.delay = 0.4
        assert workers.await_checkpoint()["durationMs"] >= 400
        counts.await_more_output()
    counts.expect()
    counts.assert_nothing_was_repeated()
