"""How responses cross the wire."""

import http.client
import json
import socket
import struct

import pytest

from support.processes import serving

QUERY = json.dumps({"head": "e1", "relation": "r0"})


@pytest.fixture(scope="module")
def address(bundle):
    with serving(bundle) as client:
        yield client.base_url.host, client.base_url.port


def packets_received(connection):
    """The kernel's own count: `tcpi_data_segs_in` of Linux's `tcp_info`."""
    info = connection.sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 160)
    return struct.unpack_from("I", info, 152)[0]


def test_a_head_never_arrives_without_its_body(address):
    """Otherwise a gateway could not retry the request of a replica that dies between the two."""
    connection = http.client.HTTPConnection(*address, timeout=30)
    requests = [
        ("POST", "/predict/tail", QUERY, 200),
        ("POST", "/predict/tail", "{", 400),
        ("GET", "/models", None, 200),
        ("HEAD", "/openapi.json", None, 200),
        ("GET", "/", None, 200),
    ]
    for count, (method, path, body, status) in enumerate(requests, start=1):
        connection.request(method, path, body)
        response = connection.getresponse()
        assert (response.status, bool(response.read())) == (status, method != "HEAD")
        assert packets_received(connection) == count
    connection.close()


@pytest.mark.parametrize("options", ["Upgrade, HTTP2-Settings", "close, Upgrade"])
def test_an_offer_to_upgrade_is_declined_and_the_body_is_kept(address, options):
    offer = {"Connection": options, "Upgrade": "h2c", "HTTP2-Settings": "AAMAAABk"}
    connection = http.client.HTTPConnection(*address, timeout=30)
    for body in (QUERY, iter([QUERY.encode()]), QUERY):  # An iterator goes in chunks.
        connection.request("POST", "/predict/tail", body, offer)
        assert len(json.load(connection.getresponse())["predictions"]) == 10
    connection.close()


def test_a_caller_who_waits_to_send_a_body_is_told_to_go_on(address):
    head = "POST /predict/tail HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
    with socket.create_connection(address, timeout=30) as connection:
        connection.sendall(f"{head}Content-Length: {len(QUERY)}\r\n\r\n".encode())
        assert connection.recv(99) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(QUERY.encode())
        assert connection.recv(99).startswith(b"HTTP/1.1 200 ")


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"not HTTP\r\n\r\n", b"400"),
        (b"HEAD /openapi.json HTTP/1.0\r\nHost: localhost\r\n\r\n", b"200"),
    ],
)
def test_the_last_response_leaves_before_the_connection_closes(address, sent, status):
    with socket.create_connection(address, timeout=30) as connection:
        connection.sendall(sent)
        assert connection.recv(99).split()[1] == status
