"""Schemathesis against a real server. HERDTAG_FUZZ_S=600 makes it search for that long."""

import contextlib
import json
import os
import re
import subprocess
import sys
import threading
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest
from herdtag_server.store.database import Database
from herdtag_server.store.new_plans import store_plan

from herdtag.tag.wire import Burst, Health, TrialLog
from tests.server.grazing import DAY, make_plan
from tests.server.helpers import make_fence, report, send
from tests.server.running import server_process

pytestmark = pytest.mark.proof

HOOKS = Path(__file__).with_name("schemathesis_hooks.py")

# Most requests name what exists, or they would end at a 404. Fence 1 is in use, so it stays.
CONFIG = """
[dictionaries]
tags.values = ["a", "b"]
fences.values = [1, 2]
events.values = ["up"]
herds.values = ["fence-1", "fence-2", "unfenced"]

[parameters]
"path.tag" = { dictionary = "tags", probability = 0.8 }
"query.tag" = { dictionary = "tags", probability = 0.8 }
"query.event" = { dictionary = "events", probability = 0.8 }
"path.herd" = { dictionary = "herds", probability = 0.8 }
"path.fence" = { dictionary = "fences", probability = 0.8 }
"""


def populate(client):
    for tag in ("a", "b", "keeps-fence-1"):
        send(client, tag, report(battery_percent=80))
        send(client, tag, report(event="breach", state="escaped", cues=3, turns=1), 1)
        send(client, tag, Health(sequence=1, period_min=60, activity_mg=40), 2)
        send(client, tag, TrialLog(sequence=1, bursts=(Burst(30, 0, False, True, True),)), 3)
        send(client, tag, (99, b"?"), 4)
        for minutes in range(5, 20, 5):  # so that the graph has ticks
            send(client, tag, report(), minutes)
    make_fence(client, "North", ["a", "b", "keeps-fence-1"])
    make_fence(client, "South")


@contextlib.contextmanager
def polling(url):
    """Stand in for a demo, without which commands are refused."""
    ended = threading.Event()

    def poll():
        with httpx.Client(base_url=url, timeout=30) as client:
            while not ended.wait(0.5):
                client.post("/api/demo/poll")

    thread = threading.Thread(target=poll)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def run_schemathesis(url, folder):
    """Return the method, path and status of each request."""
    (folder / "schemathesis.toml").write_text(CONFIG)
    search_s = os.environ.get("HERDTAG_FUZZ_S")
    ended = subprocess.run(
        [
            *(Path(sys.executable).with_name("schemathesis"), "run", f"{url}/api/openapi.json"),
            *(("--max-time", search_s) if search_s else ("--seed", "1", "--max-examples", "30")),
            *("--checks", "not_a_server_error,response_schema_conformance"),
            *("--suppress-health-check", "all", "--max-redirects", "0"),
            *("--report", "har", "--report-har-path", "requests.har"),
        ],
        cwd=folder,
        env=os.environ | {"SCHEMATHESIS_HOOKS": str(HOOKS)},
        capture_output=True,
        text=True,
    )
    print(ended.stdout, ended.stderr)
    assert ended.returncode == 0
    return [
        (
            each["request"]["method"],
            urlsplit(each["request"]["url"]).path,
            each["response"]["status"],
        )
        for each in json.loads((folder / "requests.har").read_text())["log"]["entries"]
    ]


def test_no_request_gets_a_500(tmp_path):
    with contextlib.closing(Database(tmp_path / "herd.db")) as db:
        store_plan(db, make_plan(start=DAY), source="test")
    with server_process(tmp_path / "herd.db") as (_, url), httpx.Client(base_url=url) as client:
        populate(client)
        client.get("/api/herds/fence-1/graph?wait_s=50", timeout=60)  # which may have to compile
        with polling(url):
            requests = run_schemathesis(url, tmp_path)
        paths = client.get("/api/openapi.json").json()["paths"]
    assert all(status < 500 for *_, status in requests)
    served = "\n".join(f"{method} {path}" for method, path, status in requests if status < 300)
    operations = [f"{method.upper()} {path}" for path in paths for method in paths[path]]
    assert not [
        operation
        for operation in operations
        if not re.search(f"^{re.sub('{[a-z]+}', '[^/ ]+', operation)}$", served, re.MULTILINE)
    ]
