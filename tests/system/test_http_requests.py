"""What a request to an HTTP destination holds, and what each answer means. No test here has a Kafka."""

import base64
import ssl
import subprocess
from urllib.parse import unquote

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from support import wait_until
from support.receiver import Answer, Receiver, http_route, routes

TOKEN = "t0ken-of-the-erp"
TRACEPARENT = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
ALWAYS_SENT = {"host", "user-agent", "accept", "content-length", "idempotency-key"}
PLAIN = ALWAYS_SENT | {"id", "event_type", "created_at"}


@pytest.fixture
def relay(new_outbox, db):
    runner = new_outbox(db)
    runner.settings |= {"retry.backoff": "50ms", "retry.max_backoff": "200ms"}
    return runner


def test_each_kind_of_payload_is_posted_byte_for_byte(relay, db, receiver):
    numbers = '{"big": 123456789012345678901234567890, "price": 19.990}'
    binary = bytes(range(256)) * 3000
    expected = {
        db.insert("hook", "a", numbers): (numbers.encode(), "application/json"),
        db.insert("hook", "a", None, payload_bytes=binary): (binary, "application/octet-stream"),
        db.insert("hook", "a", None, payload_bytes=b'{ "b":1 }'): (b'{ "b":1 }', "application/json"),
        db.insert("hook", "a", None): (b"", None),
    }

    relay.drain(config=routes(http_route(receiver.url)))

    assert [(r.id, (r.body, r.headers.get("content-type"))) for r in receiver.requests] == [*expected.items()]
    assert set(receiver.requests[-1].headers) == PLAIN
    assert len({request.connection for request in receiver.requests}) == 1
    assert db.count("status = 1 AND published_topic = 'erp' AND published_offset IS NULL") == 4


def test_a_row_chooses_neither_the_host_nor_a_header(relay, db, receiver, cleanup):
    other = cleanup.enter_context(Receiver())
    text = ' "a"\r\nX-Injected: 1\r\n\r\n<script>%s \x1b[31m%41 żółć '
    members = {"Host": "other", "Authorization": "mine", "Content-Length": "0", "Idempotency-Key": "mine"}
    known = {"correlation_id": text, "traceparent": TRACEPARENT, "tracestate": "a=1%, b=2"}
    event = db.insert(f"hook{text}", text, headers=members | known, topic=other.url)

    relay.drain(config=routes(http_route(receiver.url, "hook*")))

    [request] = receiver.requests
    assert set(request.headers) == PLAIN | set(known) | {"content-type"}
    assert (request.path, request.id, request.json()) == ("/hook", event, {"n": 1})
    assert unquote(request.headers["event_type"]) == f"hook{text}"
    assert unquote(request.headers["correlation_id"]) == text
    assert (request.headers["traceparent"], request.headers["tracestate"]) == (TRACEPARENT, "a=1%, b=2")
    assert not other.requests


def test_headers_that_cannot_be_sent_fail_their_event_alone(relay, db, receiver):
    huge = db.insert("hook", "a", headers={"correlation_id": "x" * 40_000})
    no_object = db.insert("hook", "b", headers=[1])
    fine = db.insert("hook", "c", headers={"correlation_id": ""})

    relay.drain(config=routes(http_route(receiver.url, max_attempts=1)), expect=1)

    assert [(r.id, r.headers["correlation_id"]) for r in receiver.requests] == [(fine, "")]
    assert "correlation_id takes the HTTP headers past their limit" in db.row(huge)["error_message"]
    assert "must be a JSON object" in db.row(no_object)["error_message"]


@pytest.mark.parametrize("key", [bytes(range(24)), bytes(range(32)), bytes(range(200, 234))], ids=len)
def test_the_standard_webhooks_library_verifies_every_attempt(relay, db, receiver, key):
    secret = "whsec_" + base64.b64encode(key).decode().rstrip("=")
    receiver.answer = lambda _: Answer(500 if len(receiver.requests) == 1 else 204)
    events = [
        db.insert("hook", "a", {"name": "żółć"}),
        db.insert("hook", "a", None, payload_bytes=b"\0\xff"),
        db.insert("hook", "a", None),
    ]

    relay.start(config=routes(http_route(receiver.url, signing_secret="${SECRET}")), env={"SECRET": secret})
    db.wait_processed()

    assert [request.headers["webhook-id"] for request in receiver.requests] == [events[0], *events]
    for request in receiver.requests:
        Webhook(secret).verify(request.body, request.headers, json_parse=False)
        with pytest.raises(WebhookVerificationError):
            Webhook(secret).verify(request.body + b" ", request.headers, json_parse=False)


def test_secrets_that_the_receiver_repeats_are_neither_stored_nor_logged(relay, db, receiver):
    url = f"{receiver.url}/s3cret-in-the-path?key=s3cret-in-the-query"
    receiver.answer = lambda r: Answer(401, f"no {r.headers['authorization']} at {r.path}".encode())
    bearer, basic = db.insert("hook", "a"), db.insert("basic", "b")
    config = routes(
        http_route(url, bearer="${TOKEN}", max_attempts=1),
        http_route(url.replace("//", "//me:s3cret@"), "basic", "basic", max_attempts=1),
    )

    result = relay.drain({"log.level": "debug"}, config=config, env={"TOKEN": TOKEN}, expect=1)

    sent = {request.headers["authorization"] for request in receiver.requests}
    assert sent == {f"Bearer {TOKEN}", "Basic bWU6czNjcmV0"}
    assert db.row(bearer)["error_message"] == "HTTP 401: no Bearer [hidden] at [hidden]?[hidden]"
    assert db.row(basic)["error_message"] == "HTTP 401: no Basic [hidden] at [hidden]?[hidden]"
    dump = subprocess.check_output([db.server.tool("pg_dump"), db.url], text=True)
    for secret in (TOKEN, "s3cret", "bWU6czNjcmV0"):
        assert secret not in dump + result.stdout + result.stderr


def test_a_bearer_file_is_read_for_each_request_and_waiting_for_it_is_free(relay, db, receiver, tmp_path):
    file = tmp_path / "token"

    def save(content):
        (tmp_path / "next").write_bytes(content)
        (tmp_path / "next").replace(file)

    def wait_for_cause(part):
        wait_until(lambda: any(part in w["cause"] for w in relay.json("status")["waiting"]), part)

    db.insert("hook", "a")
    relay.start(config=routes(http_route(receiver.url, bearer_file=str(file), max_attempts=1)))
    wait_for_cause("cannot read bearer_file")
    save(b"two\nX-Lines: 1")
    wait_for_cause("must be one word")
    save(b"first\n")
    db.wait_processed(1)
    save(b"\xef\xbb\xbfsecond\r\n")
    db.insert("hook", "a")
    db.wait_processed(2)

    assert [r.headers["authorization"] for r in receiver.requests] == ["Bearer first", "Bearer second"]
    assert db.count("retry_count > 0") == 0


def test_only_2xx_acknowledges_and_the_answer_is_kept(relay, db, receiver, cleanup):
    other = cleanup.enter_context(Receiver())
    cases = [
        (Answer(201), None),
        (Answer(299, b"x" * 1_000_000), None),
        (Answer(200, b"cut", {"Content-Length": "9", "Connection": "close"}), None),
        (Answer(302, headers={"Location": other.url}), "HTTP 302 (redirects are not followed)"),
        (Answer(307, headers={"Location": other.url}), "HTTP 307 (redirects are not followed)"),
        (Answer(404), "HTTP 404"),
        (Answer(422, b"'%s'\n\0\xff\x1b[2J<b>\r\n"), "HTTP 422: '%s'  \ufffd\\u001b[2J<b>"),
        (Answer(500, "ż".encode() * 500_000), "HTTP 500: " + "ż" * 300),
    ]
    events = [db.insert("hook", payload=number) for number in range(len(cases))]
    receiver.answer = lambda request: cases[request.json()][0]

    relay.start(config=routes(http_route(receiver.url, max_attempts=1)))
    db.wait_processed()

    outcomes = [(db.row(event)["status"], db.row(event)["error_message"]) for event in events]
    assert outcomes == [(2 if error else 1, error) for _, error in cases]
    assert not other.requests


@pytest.mark.parametrize("fault", ["timed out", "Empty reply"])
def test_a_request_without_an_answer_costs_an_attempt(relay, db, receiver, fault):
    receiver.answer = receiver.hold if fault == "timed out" else lambda _: None
    timeout = "200ms" if fault == "timed out" else "30s"
    event = db.insert("hook", "a")

    relay.start(config=routes(http_route(receiver.url, timeout=timeout, max_attempts=2)))
    db.wait_processed()

    row = db.row(event)
    assert (row["status"], row["retry_count"]) == (2, 2)
    assert row["error_message"].startswith("no HTTP answer: ")
    assert fault in row["error_message"]


def test_https_needs_a_trusted_certificate(relay, db, cleanup, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    options = "-x509 -newkey ed25519 -nodes -subj /CN=erp -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", "req", *options.split(), "-keyout", key, "-out", certificate], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    receiver = cleanup.enter_context(Receiver(tls=tls))
    config = routes(http_route(receiver.url, max_attempts=1))

    refused = db.insert("hook", "a")
    relay.drain(config=config, expect=1)
    trusted = db.insert("hook", "b")
    relay.start(config=config, env={"SSL_CERT_FILE": str(certificate)})
    db.wait_processed(1)

    assert "certificate" in db.row(refused)["error_message"]
    assert [request.id for request in receiver.requests] == [trusted]
