"""Who gets into the API, what it refuses, and its limits."""

import hmac
import socket
import time
import uuid
from contextlib import ExitStack, suppress

import pytest

from support import free_port, wait_until
from support.admin import BEARER, IDLE, TOKEN, Admin

PROXY = {
    "admin.email_header": "X-Forwarded-Email",
    "admin.email_domains": "example.com, Ops.Example.org",
    "admin.trusted_proxies": "::1, 127.0.0.2/31",
}
READS = [
    "status",
    "failures",
    "history",
    "events",
    "events/1",
    "trace/1",
    "changes",
    "inbox",
    "session",
    "unknown",
]
READS += ["period", "export/events", "export/inbox", "changes/grouped", "changes/1"]
CHANGES = ["retry", "cancel", "replay", "erase", "pause", "resume"]


@pytest.fixture
def serve(new_outbox, db):
    """An instance that only serves, so that events stay as the test leaves them."""
    outbox = new_outbox(db)
    return lambda settings=None: Admin(outbox, {**IDLE, **(settings or {})})


def sign_in(admin, **headers):
    reply = admin.request("/sign-in", headers, {"token": TOKEN})
    assert reply.status == 200
    return reply.headers["Set-Cookie"]


def session(admin):
    return {"Cookie": sign_in(admin).split(";")[0]}


def test_without_a_token_or_proxy_only_health_and_metrics_are_served(serve):
    admin = serve({"admin.token": None})

    admin.wait_metrics(ready=1, table_up=1)
    assert admin.is_ready()
    for path, body in [("/", None), ("/api/status", None), ("/sign-in", {"token": ""}), ("/api/pause", {})]:
        reply = admin.request(path, {"Authorization": "Bearer "}, body)
        assert (reply.status, reply.json()["error"]) == (404, "the page and the API are off")


def test_every_route_of_the_api_needs_the_token(serve, db):
    admin = serve()
    db.insert("order.created")

    for wrong in ["", "Bearer ", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x", f"Basic {TOKEN}"]:
        headers = {"Authorization": wrong}
        assert {admin.request(f"/api/{path}", headers).status for path in READS} == {401}
        assert {admin.request(f"/api/{path}", headers, {"all": True}).status for path in CHANGES} == {401}
        assert admin.request("/", headers).status == 401
    assert admin.request("/", BEARER).status == 200
    assert admin.api("status")["backlog"] == 1
    assert TOKEN not in admin.instance.log


def test_signing_in_gives_a_cookie_for_every_instance_with_that_token(serve):
    admin, twin, other = serve(), serve({"admin.token": f"{TOKEN}\r\n"}), serve({"admin.token": "another"})

    refused = admin.request("/sign-in", body={"token": "guess"})
    assert (refused.status, refused.headers["Set-Cookie"]) == (401, None)
    cookie = sign_in(admin)
    assert cookie.endswith("; HttpOnly; SameSite=Strict")
    assert TOKEN not in cookie
    assert sign_in(admin, Origin=f"https://127.0.0.1:{admin.port}").endswith("; Secure")
    statuses = [each.request("/api/status", session(admin)).status for each in (admin, twin, other)]
    assert statuses == [200, 200, 401]


def test_a_session_ends_at_its_time_and_cannot_be_extended(serve):
    admin = serve()

    def status(expiry, signed_for):
        signature = hmac.new(TOKEN.encode(), f"session until {signed_for}".encode(), "sha256").hexdigest()
        return admin.request("/api/session", {"Cookie": f"outbox_session={expiry}.{signature}"}).status

    past, future = int(time.time()) - 1, int(time.time()) + 600
    assert [status(future, future), status(past, past), status(future, past)] == [200, 401, 401]


@pytest.mark.concurrent
def test_signing_out_ends_that_cookie_on_every_instance_and_no_other(serve):
    admin, twin = serve(), serve()
    ended, other = session(admin), session(admin)

    reply = admin.request("/sign-out", ended, {})
    assert (reply.status, reply.json()) == (200, {})
    assert "Max-Age=0" in reply.headers["Set-Cookie"]
    for each in (admin, twin, serve()):
        for path in ("/", "/api/session", "/api/status", "/api/events"):
            assert [each.request(path, cookie).status for cookie in (ended, other)] == [401, 200], path
        assert each.request("/api/pause", ended, {}).status == 401
    assert not admin.api("status")["paused"]
    assert admin.request("/sign-out", ended, {}).status == admin.request("/sign-out", body={}).status == 200


def test_signing_out_without_the_database_is_an_error_and_can_be_repeated(serve, db, postgres, new_proxy):
    proxy = new_proxy(postgres.port)
    admin = serve({"database.url": db.url_with(port=proxy.port)})
    cookie = session(admin)

    proxy.refuse()
    reply = admin.request("/sign-out", cookie, {})
    assert (reply.status, reply.headers["Set-Cookie"]) == (503, None)
    assert admin.request("/api/session", cookie).status == 200
    proxy.restore()
    assert admin.request("/sign-out", cookie, {}).status == 200
    assert admin.request("/api/status", cookie).status == 401


def test_signing_out_covers_every_outbox_and_names_one_that_it_could_not_tell(company, postgres, new_proxy):
    proxy = new_proxy(postgres.port)
    far = company.database()
    places = company.tenants(2)
    company.service("far", far, url=far.url_with(port=proxy.port))
    company.outbox.run("migrate")
    admin = Admin(company.outbox, IDLE)
    cookie = session(admin)

    proxy.refuse()
    assert "outbox far could not be told" in admin.request("/sign-out", cookie, {}).json()["warning"]
    proxy.restore()
    for query in ["", *(f"outbox={place.name}" for place in places)]:
        assert admin.request(f"/api/status?{query}", cookie).status == 401


def test_an_email_counts_only_from_a_trusted_proxy_and_a_listed_domain(serve):
    admin = serve({**PROXY, "admin.token": None})

    def status(email, source="127.0.0.3"):
        headers = {"X-Forwarded-Email": email, "X-Forwarded-For": "127.0.0.2"}
        return admin.request("/api/status", headers, source=source).status

    assert status("ann@example.com") == status("Ann@ops.example.ORG", "127.0.0.2") == 200
    assert status("ann@example.com", "127.0.0.1") == status("ann@example.com", "127.0.0.4") == 403
    for email in [
        "",
        "@example.com",
        "ann@notexample.com",
        "ann@example.com.test",
        "ann@sub.example.com",
        "ann@other.test@example.com",
        "ann@example.com, bob@other.test",
        "bob,ann@example.com",
    ]:
        assert status(email) == 403, email
    twice = {"X-Forwarded-Email": "ann@example.com", "x-forwarded-email": "bob@example.com"}
    assert admin.request("/api/status", twice, source="127.0.0.2").status == 403
    assert admin.request("/sign-in", body={"token": ""}).status == 401


def test_a_change_is_recorded_under_the_visitors_name(serve):
    admin = serve(PROXY)

    admin.request("/api/pause", {"X-Forwarded-Email": "ann@example.com"}, {"reason": "move"}, "127.0.0.2")
    admin.api("resume", {})
    changes = [(each["action"], each["by"], each["reason"]) for each in admin.api("changes")["changes"]]
    assert changes == [("resume", "admin.token from 127.0.0.1", None), ("pause", "ann@example.com", "move")]


def test_another_site_cannot_use_a_signed_in_browser(serve):
    admin = serve(PROXY)

    for identity in (session(admin), {"X-Forwarded-Email": "ann@example.com"}):
        for foreign in [
            {"Sec-Fetch-Site": "cross-site"},
            {"Sec-Fetch-Site": "same-site"},
            {"Origin": "http://other.test"},
            {"Origin": f"{admin.url}0"},
            {"Origin": "null"},
            {"Content-Type": "text/plain"},
            {"Content-Type": "application/x-www-form-urlencoded"},
        ]:
            assert admin.request("/api/pause", identity | foreign, {}, "127.0.0.2").status == 403, foreign
        assert admin.request("/api/pause", identity, source="127.0.0.2").status == 405
    forwarded = session(admin) | {"Origin": "https://ops.test", "X-Forwarded-Host": "ops.test"}
    assert admin.request("/api/pause", forwarded, {}).status == 403
    assert not admin.api("status")["paused"]
    assert admin.request("/api/pause", forwarded, {}, "127.0.0.2").status == 200
    assert admin.request("/api/resume", session(admin) | {"Origin": admin.url}, {}).status == 200
    assert "frame-ancestors 'none'" in admin.request("/").headers["Content-Security-Policy"]


def test_a_doubtful_request_is_refused_and_changes_nothing(serve, db):
    admin = serve()
    db.insert("order.created")

    for path, body, complaint in [
        ("cancel", {}, ""),
        ("cancel", {"all": True, "keys": "a"}, 'unknown parameter "keys"'),
        ("cancel", {"all": True, "dry_run": "yes"}, "true or false"),
        ("cancel", {"all": True, "key": None}, "a string"),
        ("cancel", {"all": True, "ids": []}, "one or more"),
        ("cancel", {"ids": [1]}, "one or more"),
        ("cancel", {"error": ""}, "not empty"),
        ("cancel?dry_run=true", {"all": True}, "not in the query"),
        ("cancel", b'{"all": true', "no JSON object"),
        ("cancel", b'{"key": "\xff"}', "no JSON object"),
        ("cancel", b"[" * 10_000, "no JSON object"),
        ("pause", {"destination": ""}, "not empty"),
        ("events?limit=1001", None, "1 to 1000"),
        ("events?since=yesterdayish", None, "yesterdayish"),
        ("events?key=%ff", None, "UTF-8"),
        ("events?key=a%00b", None, "UTF-8"),
        ("events?key=a&key=b", None, "twice"),
        ("trace/1?inbox_url=x", None, "unknown parameter"),
    ]:
        reply = admin.request(f"/api/{path}", BEARER, body)
        assert (reply.status, complaint in reply.json()["error"]) == (400, True), (path, reply.text)
    for path in [f"/api/events/{uuid.uuid4()}", "/api/%ff", "/page/../../../sql/session.sql", "/page/"]:
        assert admin.request(path, BEARER).status == 404, path
    assert db.count("status = 0") == 1
    assert admin.api("changes") == {"changes": []}


def test_a_request_past_a_size_limit_is_refused_without_being_read(serve):
    admin = serve()

    assert admin.request("/api/cancel", BEARER | {"Content-Length": str(10**10)}, b"").status == 413
    assert admin.request("/api/cancel", BEARER | {"Transfer-Encoding": "chunked"}, b"").status == 411
    with suppress(ConnectionError):
        assert admin.request("/healthz", {"X-Padding": "x" * 70_000}).status == 431
    assert admin.request("/healthz", {"Cookie": "proxy=" + "x" * 16_000}).status == 200


def is_closed(client):
    try:
        client.send(b"x")
        return client.recv(1, socket.MSG_DONTWAIT) == b""
    except BlockingIOError:
        return False
    except ConnectionError:
        return True


@pytest.mark.concurrent
@pytest.mark.embedded
def test_slow_clients_are_dropped_and_keep_neither_health_nor_events_waiting(outbox, db, kafka):
    admin = Admin(outbox)

    with ExitStack() as stack:
        clients = []
        for _ in range(80):
            clients.append(stack.enter_context(socket.create_connection(("127.0.0.1", admin.port))))
            clients[-1].sendall(b"GET /healthz HTTP/1.1\r\nX-Slow: ")
        assert admin.request("/healthz").status == 200
        assert is_closed(clients[0])
        assert not is_closed(clients[-1])
        db.insert_many(100, kafka.topic())
        db.wait_processed(100)
        wait_until(lambda: is_closed(clients[-1]), "the end of a client that never stops sending")
    outbox.verify()


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"admin.listen": "9464"}, "admin.listen"),
        ({"admin.listen": "127.0.0.1:99999"}, "admin.listen"),
        ({**PROXY, "admin.trusted_proxies": "127.0.0.0/33"}, "127.0.0.0/33"),
        ({**PROXY, "admin.trusted_proxies": None}, "admin.trusted_proxies"),
        ({**PROXY, "admin.email_domains": None}, "admin.email_domains"),
    ],
)
def test_wrong_admin_settings_are_refused_at_the_start(db_outbox, settings, complaint):
    listen = {"admin.listen": f"127.0.0.1:{free_port()}"}

    assert complaint in db_outbox.run("run", settings=IDLE | listen | settings, expect=2).stderr


def test_a_port_in_use_stops_the_start(serve, db_outbox):
    taken = {"admin.listen": f"127.0.0.1:{serve().port}"}

    assert "cannot listen on" in db_outbox.run("run", settings=IDLE | taken, expect=1).stderr
