"""A client light enough that the server is what it measures, and an empty server to compare."""

import base64
import json
import selectors
import socket
import time
from collections.abc import Sequence

import uvicorn
from fastapi import FastAPI, Response
from herdtag_server.store.clock import from_ms
from herdtag_server.store.uplinks import Uplink

_STORED = b'{"outcome":"stored"}'


def build_request(uplink: Uplink) -> bytes:
    """Return a webhook of The Things Stack, with the fields that one gateway adds."""
    assert uplink.sender
    received_at = f"{from_ms(uplink.time_ms):%Y-%m-%dT%H:%M:%S.%f}123Z"
    reception = {
        "gateway_ids": {"gateway_id": "simulated", "eui": "0200000000000000"},
        "time": received_at,
        "timestamp": 1283325000,
        "rssi": -105,
        "channel_rssi": -105,
        "snr": 5.2,
        "location": {"latitude": 38.45, "longitude": -96.55, "source": "SOURCE_REGISTRY"},
        "uplink_token": "A" * 96,
        "received_at": received_at,
    }
    lora = {"bandwidth": 125000, "spreading_factor": 9, "coding_rate": "4/5"}
    message = {
        "end_device_ids": {
            "device_id": uplink.sender.device,
            "application_ids": {"application_id": uplink.sender.application},
            "dev_eui": uplink.sender.dev_eui,
            "dev_addr": "01DA1F15",
        },
        "correlation_ids": ["gs:uplink:01D2CV8HF62ME0D7MZWE38HHH8"],
        "received_at": received_at,
        "uplink_message": {
            "session_key_id": uplink.session,
            "f_port": uplink.port,
            "f_cnt": uplink.f_cnt,
            "frm_payload": base64.b64encode(uplink.payload).decode(),
            "rx_metadata": [reception],
            "settings": {"data_rate": {"lora": lora}, "frequency": "904300000"},
            "received_at": received_at,
            "consumed_airtime": "0.205824s",
        },
    }
    body = json.dumps(message, separators=(",", ":"))
    head = "POST /ingest/ttn HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json"
    return f"{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()


def time_requests_s(port: int, requests: Sequence[bytes], connections: int) -> float:
    """Return the time until all are stored. Each connection waits for a reply before its next."""
    unsent = iter(requests)
    with selectors.DefaultSelector() as selector:
        sockets = [socket.create_connection(("127.0.0.1", port)) for _ in range(connections)]
        started_s = time.perf_counter()
        for sock in sockets:
            selector.register(sock, selectors.EVENT_READ, (sock, bytearray()))
            sock.sendall(next(unsent))
        while selector.get_map():
            for key, _ in selector.select():
                sock, reply = key.data
                reply += (part := sock.recv(4096))
                if part and not reply.endswith(b"}"):
                    continue
                if not reply.endswith(_STORED):
                    raise RuntimeError(f"An uplink was not stored: {reply!r}")
                reply.clear()
                if request := next(unsent, None):
                    sock.sendall(request)
                else:
                    selector.unregister(sock)
                    sock.close()
        return time.perf_counter() - started_s


def serve_empty_route() -> None:
    """Answer as `herdtag-server` does and under its uvicorn settings, but do not even read."""
    app = FastAPI()

    @app.post("/ingest/ttn")
    async def empty() -> Response:
        return Response(_STORED, media_type="application/json")

    with socket.create_server(("127.0.0.1", 0), backlog=2048) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        print(json.dumps({"url": f"http://127.0.0.1:{listener.getsockname()[1]}"}), flush=True)
        uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])


if __name__ == "__main__":
    serve_empty_route()
