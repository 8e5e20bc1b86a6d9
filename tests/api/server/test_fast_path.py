"""A prediction that arrives in one read skips uvicorn's task, and is answered as if it had not."""

import asyncio
import json
from contextlib import closing
from http.client import parse_headers
from io import BytesIO

import pytest
import uvicorn
from uvicorn.server import ServerState

from tests.support.wire import post
from tutti.api.app import create_app, create_state
from tutti.api.server.fast_path import protocol_for
from tutti.dashboard import create_dashboard
from tutti.services import open_services
from tutti.serving.monitoring.shared_counters import SharedCounters, allocate_pages
from tutti.settings import Settings

ROW = {"age": 30, "visits": 2.5, "plan": "basic"}


async def send(services, model, request):
    """Return whether uvicorn never saw the request, and the response."""
    state = create_state(services, SharedCounters(allocate_pages(1), 0))
    state.dispatcher.ready = True
    # The measured latency decides this, and on a busy machine it could be 0.
    (await state.dispatcher.resolve(model, None)).loaded.inline_rows = 1
    app = create_app(state, exposed=False, dashboard=create_dashboard())
    config = uvicorn.Config(app, ws="none", interface="asgi3", log_config=None, proxy_headers=False)
    protocol = protocol_for(app, services.settings)(config, ServerState(), {})
    async with await asyncio.get_running_loop().create_server(
        lambda: protocol, "127.0.0.1", 0
    ) as server:
        reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
        writer.write(request.replace(b"\r\n", b"\r\nx-request-id: same\r\n", 1))
        status = await reader.readline()
        headers = dict(parse_headers(BytesIO(await reader.readuntil(b"\r\n\r\n"))))
        headers.pop("connection", None)
        body = await reader.readexactly(int(headers["content-length"]))
        protocol.transport.close()
        writer.close()
        await writer.wait_closed()
    return protocol.cycle is None, (status, headers, body)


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
    service, churn, path, body, status, skips_uvicorn
):
    request = post(path.format(churn), json.dumps(body).encode())
    request = request.replace(b"\r\n", b"\r\ncontent-type: application/json\r\n", 1)
    not_kept_alive = request.replace(b"\r\n", b"\r\nconnection: close\r\n", 1)
    with closing(open_services(Settings(home=service.home))) as services:
        skipped, response = asyncio.run(send(services, churn, request))
        assert (skipped, response[0][9:12]) == (skips_uvicorn, status)
        assert asyncio.run(send(services, churn, not_kept_alive)) == (False, response)
