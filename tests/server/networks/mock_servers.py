"""Loopback mocks: the downlink APIs of both networks, and a receiver of notifications."""

import base64
import contextlib
import http.server
import json
import queue
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
from chirpstack_api import api
from herdtag_server.settings import ChirpStackSettings, TtsSettings


class MockServer:
    """`queued` gets (device, port, payload). Each of `responses` is given once; None accepts."""

    def __init__(self):
        self.queued, self.responses, self.settings = queue.Queue(), [], None

    def next_response(self):
        return self.responses.pop(0) if self.responses else None

    def drain(self):
        return [self.queued.get() for _ in range(self.queued.qsize())]


@contextlib.contextmanager
def tts():
    network = MockServer()
    prefix = "/api/v3/as/applications/farm/webhooks/herdtag/devices/"

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            device, _, action = self.path.removeprefix(prefix).partition("/")
            status, headers = network.next_response() or (200, {})
            if self.headers["Authorization"] != "Bearer key" or action != "down/push":
                status = 403
            for downlink in body["downlinks"] if status == 200 else ():
                payload = base64.b64decode(downlink["frm_payload"])
                network.queued.put((device, downlink["f_port"], payload))
            self.send_response_only(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        network.settings = TtsSettings(url=url, application="farm", webhook="herdtag", key="key")
        try:
            yield network
        finally:
            server.shutdown()


@contextlib.contextmanager
def chirpstack():
    network = MockServer()

    class Devices(api.DeviceServiceServicer):
        def Enqueue(self, request, context):
            if dict(context.invocation_metadata()).get("authorization") != "Bearer key":
                context.abort(grpc.StatusCode.UNAUTHENTICATED, "wrong key")
            if code := network.next_response():
                context.abort(code, "refused")
            item = request.queue_item
            network.queued.put((item.dev_eui, item.f_port, item.data))
            return api.EnqueueDeviceQueueItemResponse(id="1")

    server = grpc.server(ThreadPoolExecutor(1))
    api.add_DeviceServiceServicer_to_server(Devices(), server)
    url = f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    network.settings = ChirpStackSettings(url=url, key="key")
    server.start()
    try:
        yield network
    finally:
        server.stop(0).wait()


@contextlib.contextmanager
def json_receiver():
    """Takes Apprise's `json://`. `queued` gets each body, and `responses` are statuses."""
    receiver = MockServer()
    receiver.is_open = threading.Event()
    receiver.is_open.set()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            receiver.is_open.wait(60)
            if (status := receiver.next_response() or 200) == 200:
                receiver.queued.put(body)
            self.send_response_only(status)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        receiver.settings = f"json://127.0.0.1:{server.server_port}/?rto=60"
        try:
            yield receiver
        finally:
            receiver.is_open.set()
            server.shutdown()
