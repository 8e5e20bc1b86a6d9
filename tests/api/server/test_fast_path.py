"""A prediction that arrives in one read skips uvicorn's task, and is answered as if it had not."""

import asyncio
import json
import socket
from contextlib import ExitStack, asynccontextmanager, closing
from functools import partial
from http.client import parse_headers
from io import BytesIO

import pytest
import uvicorn
import uvloop
from uvicorn.protocols.http.httptools_impl import RequestResponseCycle
from uvicorn.server import ServerState

from tests.support.wire import post
from tutti.api.app import create_app, create_state
from tutti.api.server.fast_path import protocol_for
from tutti.dashboard import create_dashboard
from tutti.model.model import Model
from tutti.services import open_services
from tutti.serving.monitoring.shared_counters import SharedCounters, allocate_pages
from tutti.settings import Settings

ROW = {"age": 30, "visits": 2.5, "plan": "basic"}


@pytest.fixture
def services(service):
    with closing(open_services(Settings(home=service.home))) as opened:
        yield opened


@asynccontextmanager
async def connections(services, model, count):
    """Yield the server's protocol, and the client's reader and writer, for each connection."""
    state = create_state(services, SharedCounters(allocate_pages(1), 0))
    state.dispatcher.ready = True
    # The measured latency decides this, and on a busy machine it could be 0.
    (await state.dispatcher.resolve(model, None)).loaded.inline_rows = 3
    app = create_app(state, exposed=False, dashboard=create_dashboard())
    config = uvicorn.Config(app, ws="none", interface="asgi3", log_config=None, proxy_headers=False)
    create = partial(protocol_for(app, services.settings), config, ServerState(), {})
    loop, ends = asyncio.get_running_loop(), []
    with socket.create_server(("127.0.0.1", 0)) as listener, ExitStack() as stack:
        for _ in range(count):
            reader, writer = await asyncio.open_connection(*listener.getsockname())
            transport, protocol = await loop.connect_accepted_socket(create, listener.accept()[0])
            stack.callback(writer.close)
            stack.callback(transport.close)
            ends.append((protocol, reader, writer))
        yield ends
    await asyncio.sleep(0)


async def reply(reader):
    status = await reader.readline()
    headers = dict(parse_headers(BytesIO(await reader.readuntil(b"\r\n\r\n"))))
    headers.pop("connection", None)
    return status, headers, await reader.readexactly(int(headers["content-length"]))


def request_of(path, body):
    headers = b"\r\ncontent-type: application/json\r\nx-request-id: same\r\n"
    return post(path, json.dumps(body).encode()).replace(b"\r\n", headers, 1)


async def send(services, model, request):
    """Return whether uvicorn never saw the request, and the response."""
    async with connections(services, model, 1) as [(protocol, reader, _)]:
        protocol.data_received(request)
        response = await reply(reader)
    return not isinstance(protocol.cycle, RequestResponseCycle), response


@pytest.mark.parametrize(
    ("path", "body", "status", "skips_uvicorn"),
    [
        ("/v1/models/{}/predict", {"rows": [ROW]}, b"200", True),
        ("/v1/models/{}/predict", {"rows": [ROW | {"age": "old"}]}, b"422", True),
        ("/mlflow/{}/invocations", {"instances": [ROW]}, b"200", True),
        ("/v1/models/{}/predict?explain=true", {"rows": [ROW]}, b"200", False),
    ],
)
def test_the_fast_path_is_taken_and_answers_as_the_plain_one_does(
    services, churn, path, body, status, skips_uvicorn
):
    request = request_of(path.format(churn), body)
    not_kept_alive = request.replace(b"\r\n", b"\r\nconnection: close\r\n", 1)
    skipped, response = asyncio.run(send(services, churn, request))
    assert (skipped, response[0][9:12]) == (skips_uvicorn, status)
    assert asyncio.run(send(services, churn, not_kept_alive)) == (False, response)


def test_requests_that_arrive_together_share_calls_and_get_their_own_answers(
    services, churn, monkeypatch
):
    bodies = [{"rows": [ROW | {"age": 18 + 2 * at}] * (at % 4)} for at in range(30)]
    bodies[5] = {"rows": [ROW | {"age": "old"}]}
    requests = [request_of(f"/v1/models/{churn}/predict", body) for body in bodies]
    decide, calls = Model.decide, []

    async def alone_and_together():
        async with connections(services, churn, len(requests)) as ends:
            alone = []
            for request, (protocol, reader, _) in zip(requests, ends, strict=True):
                protocol.data_received(request)
                alone.append(await reply(reader))
            monkeypatch.setattr(Model, "decide", lambda m, x: calls.append(len(x)) or decide(m, x))
            for request, (protocol, *_) in zip(requests, ends, strict=True):
                protocol.data_received(request)
            return alone, [await reply(reader) for _, reader, _ in ends]

    alone, together = asyncio.run(alone_and_together())
    assert together == alone
    assert len({body for _, _, body in alone}) > 10
    assert calls == [31, 11]


def test_a_batch_outlasts_a_lost_client_and_a_shutdown(services, churn):
    request = request_of(f"/v1/models/{churn}/predict", {"rows": [ROW]})

    async def interrupt():
        async with connections(services, churn, 2) as [(lost, *_), (closing_down, reader, _)]:
            lost.data_received(request)
            closing_down.data_received(request)
            lost.transport.abort()
            closing_down.shutdown()
            return await reader.read()

    response = asyncio.run(interrupt())
    assert response.startswith(b"HTTP/1.1 200")
    assert b"connection: close" in response


def test_a_row_that_the_model_refuses_fails_only_its_own_request(service, services):
    dataset = service.upload("theirs,y\n" + "0.2,no\n0.9,yes\n" * 20)
    vote = {"kind": "voting", "members": [{"kind": "column", "column": "theirs"}]}
    model = service.train(dataset, "y", vote)["model"]
    path = f"/v1/models/{model}/predict"

    async def together():
        async with connections(services, model, 3) as ends:
            for (protocol, *_), value in zip(ends, (0.25, 1.7, 0.75), strict=True):
                protocol.data_received(request_of(path, {"rows": [{"theirs": value}]}))
            return [json.loads((await reply(reader))[2]) for _, reader, _ in ends]

    low, refused, high = asyncio.run(together())
    assert (low["probabilities"], high["probabilities"]) == ([[0.75, 0.25]], [[0.25, 0.75]])
    assert "it holds 1.7" in refused["detail"]


def test_a_fault_in_the_model_gives_each_request_of_a_batch_an_error(services, churn, monkeypatch):
    request = request_of(f"/v1/models/{churn}/predict", {"rows": [ROW]})

    async def fail():
        async with connections(services, churn, 2) as ends:
            monkeypatch.setattr(Model, "decide", lambda *_: 1 / 0)
            for protocol, *_ in ends:
                protocol.data_received(request)
            return [(await reply(reader))[0][9:12] for _, reader, _ in ends]

    assert asyncio.run(fail()) == [b"500", b"500"]


@pytest.mark.parametrize("header", [b"", b"connection: close\r\n"])
def test_a_client_that_has_stopped_sending_gets_its_answer(services, churn, header):
    request = request_of(f"/v1/models/{churn}/predict", {"rows": [ROW]})

    async def half_close():
        async with connections(services, churn, 1) as [(_, reader, writer)]:
            writer.write(request.replace(b"\r\n", b"\r\n" + header, 1))
            writer.write_eof()
            return await reader.read()

    assert uvloop.run(half_close()).startswith(b"HTTP/1.1 200")
