"""Spans, as a collector gets them. They are decoded with OpenTelemetry's own definitions."""

import re
import signal
import ssl
import time
from dataclasses import dataclass

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from support import free_port, wait_until
from support.admin import Admin
from support.certificates import Authority
from support.receiver import Answer, Receiver, http_route, routes
from support.traps import delivery_settings

TRACE, PARENT = "7c1e00a9d3b54f60812244ee0b9a5d01", "00c4f1a27be09d35"
SAMPLED = {"traceparent": f"00-{TRACE}-{PARENT}-01"}


def plain(attributes):
    values = {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in attributes}
    assert len(values) == len(attributes), "a key is there twice"
    return values


@dataclass(frozen=True)
class Seen:
    span: Span
    attributes: dict
    resource: dict


class Collector(Receiver):
    @property
    def base(self):
        return self.url.removesuffix("/hook")

    def spans(self):
        found = []
        for request in list(self.accepted):
            assert request.headers["content-type"] == "application/x-protobuf"
            message = ExportTraceServiceRequest.FromString(request.body)
            message.DiscardUnknownFields()
            assert message.ByteSize() == len(request.body)
            for group in message.resource_spans:
                spans = (span for scope in group.scope_spans for span in scope.spans)
                found += (
                    Seen(span, plain(span.attributes), plain(group.resource.attributes)) for span in spans
                )
        return found

    def wait_spans(self, count):
        wait_until(lambda: len(self.spans()) >= count, f"{count} spans")
        return self.spans()


@pytest.fixture
def collector(cleanup):
    return cleanup.enter_context(Collector())


@pytest.fixture
def traced(outbox, collector):
    """The program, with the collector in the standard variable."""
    outbox.env |= {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.base, "OTEL_BSP_SCHEDULE_DELAY": "20"}
    return outbox


def insert_traced(db, topic, count):
    db.sql(
        """INSERT INTO outbox_messages (event_type, message_key, payload, headers)
           SELECT %s, i %% 50, jsonb_build_object('n', i), jsonb_build_object('traceparent', %s::text)
           FROM generate_series(1, %s) i""",
        (topic, SAMPLED["traceparent"], count),
    )


@pytest.mark.kinds("stamped", "append-only")
@pytest.mark.parametrize("delivery", ["at-least-once", "exactly-once"])
def test_a_sampled_event_gets_a_span_from_its_creation_to_its_acknowledgement(
    traced, db, kafka, collector, delivery
):
    topic = kafka.topic()
    headers = {**SAMPLED, "tracestate": "shop=1"}
    db.insert(topic, "secret")
    event = db.insert(
        topic, "secret", {"card": "secret"}, headers=headers, created_at="2020-02-02 00:00:00.5Z"
    )
    began = time.time_ns()

    traced.drain({**delivery_settings(kafka, delivery), "publisher.name": "one"})

    [seen], row = collector.spans(), db.row(event)
    span = seen.span
    assert (span.trace_id.hex(), span.parent_span_id.hex(), span.trace_state) == (TRACE, PARENT, "shop=1")
    assert len(span.span_id) == 8
    assert (span.name, span.kind, span.status.code) == (f"send {topic}", Span.SPAN_KIND_PRODUCER, 0)
    assert span.start_time_unix_nano == 1580601600_500_000_000
    assert began < span.end_time_unix_nano < time.time_ns()
    assert seen.attributes == {
        "messaging.system": "kafka",
        "messaging.operation.name": "send",
        "messaging.operation.type": "send",
        "messaging.destination.name": topic,
        "messaging.destination.partition.id": str(row["published_partition"]),
        "messaging.kafka.offset": row["published_offset"],
        "messaging.message.id": event,
        "outbox.event_type": topic,
        "outbox.failed_attempts": 0,
    }
    assert (seen.resource["service.name"], seen.resource["service.instance.id"]) == (
        "outbox-publisher",
        "one",
    )
    assert collector.requests[0].path == "/v1/traces"
    assert b"secret" not in collector.requests[0].body
    assert kafka.read(topic)[1].headers.items() >= headers.items()


@pytest.mark.embedded
def test_only_a_valid_and_sampled_traceparent_counts(traced, db, kafka, collector):
    topic, good = kafka.topic(), SAMPLED["traceparent"]
    valid = [good, good[:-2] + "03", f"01{good[2:]}", f"cc{good[2:]}-more"]
    invalid = [
        good[:-1] + "0",
        good[:-1] + "2",
        good.upper(),
        good[:-1],
        good[:-3],
        good + "-",
        good + "-more",
        good + "0",
    ]
    invalid += [
        f"ff{good[2:]}",
        good.replace(TRACE, "0" * 32),
        good.replace(PARENT, "0" * 16),
        good.replace("-", "_"),
    ]
    invalid += [f"01{good[2:]}more", "", "é" * 55, 1, None]
    expected = {db.insert(topic, headers={"traceparent": text}) for text in valid}
    expected.add(db.insert(topic, headers=[{"key": "traceparent", "value": good}]))
    expected.add(db.insert(topic, headers=SAMPLED, created_at="2999-01-01"))
    expected.add(db.insert(topic, headers=SAMPLED, created_at="1900-01-01"))
    expected.add(tombstone := db.insert(topic, "key", None, headers=SAMPLED))
    for text in invalid:
        db.insert(topic, headers={"traceparent": text})
    db.insert(topic, headers={"note": f"traceparent {good}"})

    traced.drain()

    spans = {seen.attributes["messaging.message.id"]: seen for seen in collector.spans()}
    assert spans.keys() == expected
    assert len({seen.span.span_id for seen in spans.values()}) == len(expected)
    assert all(0 < seen.span.start_time_unix_nano <= seen.span.end_time_unix_nano for seen in spans.values())
    assert spans[tombstone].attributes["messaging.kafka.message.tombstone"] is True


@pytest.mark.embedded
def test_an_event_has_one_span_however_many_attempts_it_takes_and_its_last_is_an_error(
    traced, db, collector, receiver
):
    answers = {"late": iter([400, 200]), "never": iter([400] * 3)}
    receiver.answer = lambda request: Answer(next(answers[request.json()]), b"a secret")
    late, never = (db.insert("hook", name, f'"{name}"', headers=SAMPLED) for name in answers)
    unsendable = db.insert("é " * 120, headers=SAMPLED)

    traced.start({"retry.backoff": "10ms"}, config=routes(http_route(receiver.url, max_attempts=3)))

    spans = {seen.attributes["messaging.message.id"]: seen for seen in collector.wait_spans(3)}
    outcomes = {
        event: (
            seen.span.status.code,
            seen.attributes.get("error.type"),
            seen.attributes["outbox.failed_attempts"],
        )
        for event, seen in spans.items()
    }
    assert outcomes == {
        late: (Status.STATUS_CODE_UNSET, None, 1),
        never: (Status.STATUS_CODE_ERROR, "400", 3),
        unsendable: (Status.STATUS_CODE_ERROR, "rejected", 3),
    }
    assert (spans[late].span.name, spans[late].attributes["messaging.system"]) == ("send erp", "http")
    assert spans[never].span.status.message.endswith("HTTP 400")


@pytest.mark.embedded
def test_each_destination_and_a_dead_letter_get_a_span_and_a_dropped_event_none(
    traced, db, kafka, collector, receiver
):
    audit, dead = kafka.topic(), kafka.topic()
    receiver.answer = lambda _: Answer(400)
    config = routes(
        '{ event_type = "noise"; drop = true; }',
        f'{{ event_type = "hook"; topic = "{audit}"; continue = true; }}',
        http_route(receiver.url, max_attempts=1, dead_letter_topic=dead),
    )
    db.insert("noise", headers=SAMPLED)
    db.insert("hook", headers=SAMPLED)

    instance = traced.start(config=config)
    db.wait_processed(2)
    collector.wait_spans(3)
    instance.stop()

    spans = [(s.span.name, s.attributes["messaging.system"], s.span.status.code) for s in collector.spans()]
    assert sorted(spans) == sorted(
        [
            (f"send {audit}", "kafka", Status.STATUS_CODE_UNSET),
            ("send erp", "http", Status.STATUS_CODE_ERROR),
            (f"send {dead}", "kafka", Status.STATUS_CODE_UNSET),
        ]
    )


@pytest.mark.embedded
def test_the_standard_variables_are_followed(traced, db, kafka, collector):
    insert_traced(db, kafka.topic(), 25)

    log = traced.drain(
        env={
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"{collector.base}/overridden",
            "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{collector.base}/as/it/is",
            "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc",
            "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL": "http/protobuf",
            "OTEL_EXPORTER_OTLP_HEADERS": "x-overridden=1",
            "OTEL_EXPORTER_OTLP_TRACES_HEADERS": "Authorization=Basic%20a2V5==, x-team = a%2Cb",
            "OTEL_TRACES_EXPORTER": "console,otlp",
            "OTEL_SERVICE_NAME": "relay",
            "OTEL_RESOURCE_ATTRIBUTES": "service.name=overridden,service.instance.id=pod-1,city=K%C3%B6ln",
            "OTEL_BSP_MAX_EXPORT_BATCH_SIZE": "10",
            "OTEL_BSP_SCHEDULE_DELAY": "3600000",
            "OTEL_SDK_DISABLED": "",
        }
    ).stderr

    assert (len(collector.spans()), len(collector.requests)) == (25, 3)
    request, resource = collector.requests[0], collector.spans()[0].resource
    assert request.path == "/as/it/is"
    assert (request.headers["authorization"], request.headers["x-team"]) == ("Basic a2V5==", "a,b")
    assert "x-overridden" not in request.headers
    assert (
        resource.items() >= {"service.name": "relay", "service.instance.id": "pod-1", "city": "Köln"}.items()
    )
    assert "OTEL" not in log


@pytest.mark.embedded
@pytest.mark.parametrize(
    ("name", "value", "spans", "warning"),
    [
        ("OTEL_SDK_DISABLED", "TRUE", 0, None),
        ("OTEL_SDK_DISABLED", "1", 1, "OTEL_SDK_DISABLED is neither"),
        ("OTEL_TRACES_EXPORTER", "none", 0, None),
        ("OTEL_TRACES_EXPORTER", "zipkin", 0, "no spans are sent: OTEL_TRACES_EXPORTER"),
        ("OTEL_TRACES_SAMPLER", "always_off", 0, None),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "", 0, None),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "hunter2@127.0.0.1", 0, "no spans are sent: .* is not an http"),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", 0, "no spans are sent: .* is grpc, and only http/protobuf"),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json", 1, "PROTOCOL is ignored"),
        ("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip", 1, "COMPRESSION is ignored"),
        ("OTEL_EXPORTER_OTLP_TIMEOUT", "5s", 1, "TIMEOUT is ignored"),
        ("OTEL_EXPORTER_OTLP_TIMEOUT", "0", 1, None),
        ("OTEL_EXPORTER_OTLP_HEADERS", "a=1,hunter2", 1, "HEADERS is ignored: its item 2"),
        ("OTEL_EXPORTER_OTLP_HEADERS", "a=hunter2%0D%0Ab: 1", 1, "HEADERS is ignored: its item 1"),
        ("OTEL_RESOURCE_ATTRIBUTES", "a=%FF", 1, "ATTRIBUTES is ignored"),
        ("OTEL_BSP_MAX_QUEUE_SIZE", "0", 1, "SIZE is ignored"),
    ],
)
def test_a_variable_may_turn_spans_off_but_an_unfit_one_stops_no_event(
    traced, db, kafka, collector, name, value, spans, warning
):
    db.insert(kafka.topic(), headers=SAMPLED)

    log = traced.drain(env={name: value}).stderr

    assert (db.count("status = 1"), len(collector.spans())) == (1, spans)
    assert log.count("OTEL_") == bool(warning)
    assert re.search(warning or "", log)
    assert "hunter2" not in log


@pytest.mark.parametrize("setting", ["endpoint=hunter2:4318", "headers=hunter2", "headers=a b=hunter2"])
def test_an_unfit_setting_is_refused_without_being_shown(cli, setting):
    message = cli.run("run", "--set", f"tracing.{setting}", expect=2).stderr
    assert f"tracing.{setting.partition('=')[0]} has a value that is not allowed" in message
    assert "hunter2" not in message


@pytest.mark.embedded
def test_tls_uses_the_certificates_of_the_variables(outbox, db, kafka, tmp_path, cleanup):
    authority = Authority(tmp_path, "ours")
    server, client = authority.issue("server"), authority.issue("client")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=authority.certificate)
    tls.load_cert_chain(server.certificate, server.key)
    tls.verify_mode = ssl.CERT_REQUIRED
    collector, topic = cleanup.enter_context(Collector(tls=tls)), kafka.topic()
    outbox.env |= {
        "OTEL_EXPORTER_OTLP_ENDPOINT": collector.base,
        "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE": str(client.certificate),
        "OTEL_EXPORTER_OTLP_CLIENT_KEY": str(client.key),
    }

    db.insert(topic, headers=SAMPLED)
    distrustful = outbox.start()
    distrustful.wait_log("cannot send spans to the collector: .*certificate")
    distrustful.stop()
    event = db.insert(topic, headers=SAMPLED)
    outbox.start(env={"OTEL_EXPORTER_OTLP_CERTIFICATE": str(authority.certificate)})

    assert [seen.attributes["messaging.message.id"] for seen in collector.wait_spans(1)] == [event]


@pytest.mark.embedded
@pytest.mark.parametrize("fault", ["silent", "away"])
@pytest.mark.concurrent
def test_a_collector_in_trouble_holds_up_neither_events_nor_a_stop(traced, db, kafka, collector, fault):
    """A request has no time limit here, so whatever waited for one would wait until the stop is cut short."""
    collector.answer = collector.hold
    traced.env |= {
        "OTEL_EXPORTER_OTLP_TIMEOUT": "0",
        "OTEL_BSP_EXPORT_TIMEOUT": "0",
        "OTEL_BSP_MAX_QUEUE_SIZE": "100",
    }
    admin = Admin(
        traced, {"tracing.endpoint": f"http://127.0.0.1:{free_port()}" if fault == "away" else None}
    )

    insert_traced(db, kafka.topic(), 5000)

    admin.wait_metrics(published_events_total=5000, exported_spans_total=0)
    assert 4800 <= admin.metrics()["outbox_dropped_spans_total"] <= 4900
    admin.instance.stop()
    assert "stopped, after publishing 5000" in admin.instance.log
    assert admin.instance.log.count("spans are dropped") == 1
    assert admin.instance.log.count("cannot send spans") == 1


@pytest.mark.embedded
@pytest.mark.concurrent
def test_spans_are_sent_again_only_where_the_protocol_allows(traced, db, kafka, collector):
    answers = iter(
        [
            Answer(401, b"hunter2"),
            Answer(503),
            None,
            None,
            Answer(429, headers={"Retry-After": "1"}),
            Answer(),
        ]
    )
    collector.answer = lambda _: next(answers)
    traced.env["OTEL_EXPORTER_OTLP_HEADERS"] = "Authorization=Bearer hunter2"
    admin, topic = Admin(traced), kafka.topic()

    db.insert(topic, headers=SAMPLED)
    admin.wait_metrics(dropped_spans_total=1)
    event = db.insert(topic, headers=SAMPLED)
    admin.wait_metrics(dropped_spans_total=1, exported_spans_total=1)

    assert [seen.attributes["messaging.message.id"] for seen in collector.spans()] == [event]
    assert collector.requests[-1].time - collector.requests[-2].time >= 0.99
    admin.instance.wait_log("(?s)the collector: HTTP 401.*takes spans again")
    assert "hunter2" not in admin.instance.log


@pytest.mark.embedded
@pytest.mark.concurrent
def test_tracing_follows_a_reload_and_a_new_secret(outbox, db, kafka, collector, tmp_path):
    topic, file, key = kafka.topic(), tmp_path / "outbox.conf", tmp_path / "key"
    file.write_text("")
    outbox.env |= {"OUTBOX_CONFIG": str(file), "OTEL_BSP_SCHEDULE_DELAY": "20"}
    admin = Admin(outbox)

    def publish_after(reloads, count):
        admin.wait_metrics(reloads_total=reloads)
        insert_traced(db, topic, count)
        db.wait_processed()

    publish_after(0, 1)
    key.write_text("first")
    file.write_text(
        f'tracing = {{ endpoint = "{collector.base}/otlp/"; headers = [ "X-Key=${{file:{key}}}" ]; }};'
    )
    admin.instance.signal(signal.SIGHUP)
    publish_after(1, 2000)
    collector.wait_spans(2000)
    (tmp_path / "new").write_text("second")
    (tmp_path / "new").replace(key)
    publish_after(2, 1)
    collector.wait_spans(2001)
    file.write_text("")
    admin.instance.signal(signal.SIGHUP)
    publish_after(3, 1)
    admin.instance.stop()

    assert len(collector.spans()) == 2001
    first, last = collector.requests[0], collector.requests[-1]
    assert (first.path, first.headers["x-key"], last.headers["x-key"]) == (
        "/otlp/v1/traces",
        "first",
        "second",
    )


@pytest.mark.concurrent
def test_a_span_names_its_outbox(company, kafka, collector):
    topic, db = kafka.topic(), company.database()
    company.top = f'tracing = {{ endpoint = "{collector.base}/v1/traces"; }};'
    places = [company.service(name, db, table=name) for name in ("billing", "shop")]
    company.outbox.run("migrate")
    events = {db.insert(topic, headers=SAMPLED, table=place.table): place.name for place in places}

    company.outbox.drain()

    assert {
        s.attributes["messaging.message.id"]: s.attributes["outbox.name"] for s in collector.spans()
    } == events
    assert collector.requests[0].path == "/v1/traces"
