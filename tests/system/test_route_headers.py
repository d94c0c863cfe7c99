"""A route's `headers`, `pass_headers` and `content_type`."""

import base64
from urllib.parse import unquote

import pytest

from support.receiver import Answer, http_route, routes

KEY = "k3y,with=%41 and more"


@pytest.fixture
def relay(new_outbox, db):
    return new_outbox(db)


def test_fixed_headers_go_as_they_are_and_win_over_the_rows(relay, db, receiver):
    db.insert("hook", headers={"x-api-key": "forged"})
    fixed = ["X-Api-Key=${KEY}", "User-Agent=shop", "Content-Type=application/vnd.shop+json", "X-Empty="]

    relay.drain(
        config=routes(http_route(receiver.url, headers=fixed, pass_headers=["x-api-key"])), env={"KEY": KEY}
    )

    sent = [
        receiver.requests[0].headers[name] for name in ("x-api-key", "user-agent", "content-type", "x-empty")
    ]
    assert sent == [KEY, "shop", "application/vnd.shop+json", ""]


def test_a_fixed_header_stays_secret_and_only_senders_need_it(relay, db, receiver):
    receiver.answer = lambda request: Answer(422, f"no key {request.headers['authorization'][6:]}".encode())
    event = db.insert("hook")
    config = routes(http_route(receiver.url, headers=["Authorization=Token ${KEY}"], max_attempts=1))

    drained = relay.drain({"log.level": "debug"}, config=config, env={"KEY": "Sesame42"}, expect=1)

    assert db.row(event)["error_message"] == "HTTP 422: no key [hidden]"
    assert "Sesame42" not in drained.stderr
    assert event in relay.run("list", "--status", "failed", config=config).stdout
    assert "KEY" in relay.drain(config=config, expect=2).stderr


def test_a_row_gives_only_the_values_of_the_headers_that_are_passed(relay, db, receiver):
    text = "a\r\nX-Injected: 1\r\n\r\nżółć%"
    db.insert(
        "hook", headers={"tenant": text, "n": 1.5, "other": "o", "CE-Source": "forged", "traceparent": "t"}
    )
    passed = ["tenant", "n", "absent", "CE-Source", "traceparent"]

    relay.drain(config=routes(http_route(receiver.url, pass_headers=passed, format="cloudevents")))

    headers = receiver.requests[0].headers
    assert unquote(headers["tenant"]) == text
    assert (headers["n"], headers["ce-source"], headers["traceparent"]) == ("1.5", "/outbox", "t")
    assert not {"other", "absent", "x-injected"} & set(headers)


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        *(
            ("pass_headers", [name])
            for name in ("Host", "authorization", "Content-Length", "ID", "x-*", "a b")
        ),
        *(
            ("headers", [pair])
            for pair in ("X-Key: Sesame42==", "Sesame42", "A=Sesame42\r\nB: 1", "id=Sesame42")
        ),
        ("headers", ["Transfer-Encoding=chunked"]),
        ("content_type", "xml"),
    ],
    ids=str,
)
def test_a_setting_that_would_break_requests_is_refused(cli, setting, value):
    config = routes(http_route("http://127.0.0.1:1/", **{setting: value}))

    refused = cli.run("route", "hook", config=config, expect=2)

    assert f"routes.{setting}" in refused.stderr
    assert "Sesame42" not in refused.stderr


def test_the_content_type_is_that_of_payload_bytes(relay, db, receiver):
    db.insert("hook", "a", None, payload_bytes=b"<a/>")
    db.insert("hook", "a", None, payload_bytes=b"[1]")
    db.insert("hook", "a", {"n": 1})
    db.insert("hook", "a", None)

    relay.drain(config=routes(http_route(receiver.url, content_type="text/xml; charset=utf-8")))

    types = [request.headers.get("content-type") for request in receiver.requests]
    assert types == ["text/xml; charset=utf-8", "text/xml; charset=utf-8", "application/json", None]


@pytest.mark.parametrize(
    ("media_type", "data"),
    [
        ("text/plain", {"data_base64": base64.b64encode(b"[1]").decode()}),
        ("application/geo+json", {"data": [1]}),
    ],
)
def test_an_envelope_holds_bytes_as_json_only_if_their_type_is(relay, db, receiver, media_type, data):
    db.insert("hook", "a", None, payload_bytes=b"[1]")

    relay.drain(
        config=routes(http_route(receiver.url, content_type=media_type, format="cloudevents-structured"))
    )

    envelope = receiver.requests[0].json()
    assert {name: envelope[name] for name in envelope if "data" in name} == {
        "datacontenttype": media_type,
        **data,
    }


def test_a_topic_gets_fixed_headers_and_the_content_type(outbox, db, kafka):
    topic = kafka.topic(partitions=1)
    db.insert(topic, "a", None, payload_bytes=b"\x08\x01", headers={"team": "forged", "tenant": "7"})
    db.insert(topic, "a", {"n": 1})
    route = (
        '{ event_type = "*"; headers = [ "team=Zürich, 2" ]; content_type = "application/x-protobuf"; %s }'
    )

    outbox.drain(config=routes(route % ""))

    as_bytes, as_json = kafka.read(topic)
    assert [value for name, value in as_bytes.header_list if name == "team"] == ["Zürich, 2".encode()]
    assert (as_bytes.headers["tenant"], as_bytes.headers["content-type"]) == ("7", "application/x-protobuf")
    assert set(as_json.headers) == {"id", "event_type", "created_at", "team"}
    refused = outbox.drain(config=routes(route % 'pass_headers = [ "tenant" ];'), expect=2)
    assert "only for a route with a url" in refused.stderr
