"""A social herd's tags have health sensors, and its cows fall sick on command."""

import contextlib
from dataclasses import replace

import pytest

from herdtag.demo.client import Client
from herdtag.demo.options import parse_options
from herdtag.demo.runner import Demo, run_paced
from herdtag.sim.conditions import CONDITIONS
from tests.demo.helpers import call_api, list_items, open_demo

SOCIAL = {"clique_size": 6}


def test_summaries_are_sent_at_the_heartbeat(url):
    with open_demo(url, cows=2, herd=SOCIAL) as demo:
        demo.advance(910)
    summaries = list_items(url, "/api/tags/tag-01/health")
    assert [each["period_min"] for each in summaries] == [5, 5, 5]
    assert all(36 < each["mean_temperature_c"] < 41 for each in summaries)


def test_each_command_picks_a_healthy_cow(url, capsys):
    def conditions_after(*commands):
        for condition in commands:
            call_api(url, "/api/demo/commands", "POST", {"condition": condition})
        demo.poll_commands()
        return sorted(CONDITIONS[n] for n in demo.herd.mates["ailment"]["condition"])

    with open_demo(url, cows=2, herd=SOCIAL) as demo:
        assert conditions_after() == ["healthy", "healthy"]
        assert conditions_after("lame", "ill", "oestrus") == ["ill", "lame"]
        assert conditions_after("healthy") == ["healthy", "healthy"]
    assert "goes lame" in capsys.readouterr().err


@pytest.mark.proof
def test_the_head_start_is_not_paced_and_the_demo_polls(url):
    options = parse_options(["herd=social", "cows=2"], lat=38.45, lon=-96.55)
    assert (options.speed, options.head_start_s) == (150, 16_200)
    with contextlib.closing(Client(url)) as client:
        polls, commands = [], client.poll_commands
        client.poll_commands = lambda: polls.append(1) or commands()
        demo = Demo(client, replace(options, speed=1, duration_s=3600))
        run_paced(demo, lambda: None)
    assert demo.totals()["simulated_s"] == 3600
    assert polls
    assert len(list_items(url, "/api/tags/tag-01/health")) == 12  # the last batch too
