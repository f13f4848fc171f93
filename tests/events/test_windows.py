from itertools import islice, pairwise

import pytest

from rota.events.errors import Invalid
from rota.events.manifests import parse_manifest
from rota.events.times import format_instant, parse_instant

BERLIN = {"timeZone": "Europe/Berlin", "repeat": "weekly"}


def window(**keys):
    return parse_manifest({"kind": "Window", "name": "w", **keys})


def spans(after="1971-01-01T00:00Z", **keys):
    """The next three, as days and times in UTC."""
    found = islice(window(**keys).spans(parse_instant(after)), 3)
    return [" to ".join(format_instant(ms)[5:16] for ms in span) for span in found]


def test_a_weekly_window_keeps_its_time_on_the_clock_when_summer_time_begins():
    assert spans(start="2030-03-19T08:00", duration="4h", **BERLIN) == [
        "03-19T07:00 to 03-19T11:00",
        "03-26T07:00 to 03-26T11:00",
        "04-02T06:00 to 04-02T10:00",
    ]


def test_an_end_follows_the_clocks_and_a_duration_is_time_that_passes():
    night = {"start": "2030-10-20T01:00", "after": "2030-10-21T00:00Z", **BERLIN}
    assert spans(end="2030-10-20T05:00", **night)[0] == "10-26T23:00 to 10-27T04:00"
    assert spans(duration="4h", **night)[0] == "10-26T23:00 to 10-27T03:00"


def test_a_span_in_the_skipped_hour_is_not_lost_and_one_in_the_repeated_hour_not_doubled():
    assert spans(start="2030-03-24T02:30", end="2030-03-24T03:00", **BERLIN)[1:] == [
        "03-31T01:30 to 03-31T02:00",
        "04-07T00:30 to 04-07T01:00",
    ]
    assert spans(start="2030-10-20T02:10", duration="20m", **BERLIN)[1:] == [
        "10-27T00:10 to 10-27T00:30",
        "11-03T01:10 to 11-03T01:30",
    ]


def test_an_end_before_a_start_that_the_clocks_skip_is_explained():
    with pytest.raises(Invalid, match="Europe/Berlin skip that time, so it counts as 03:30"):
        window(start="2030-03-31T02:30", end="2030-03-31T03:15", **BERLIN)


@pytest.mark.parametrize("first", ["2030-01-01T08:00", "2030-07-02T08:00"])
def test_the_spans_after_any_moment_are_those_that_have_not_ended(first):
    weekly = window(start=first, duration="4h", **BERLIN)
    year = list(islice(weekly.spans(), 53))
    for span, following in pairwise(year):
        assert next(weekly.spans(span.end_ms - 1)) == span
        assert next(weekly.spans(span.end_ms)) == following


def test_an_offset_wins_over_the_zone_and_until_ends_the_repeats():
    found = spans(start="2030-01-01T08:00-05:00", duration="1h", until="2030-01-15T14:00", **BERLIN)
    assert found == ["01-01T13:00 to 01-01T14:00", "01-08T13:00 to 01-08T14:00"]


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"end": "2030-01-01T07:00"}, "w ends at 2030-01-01T07:00, which is not after its start"),
        ({}, "w needs a start, and either an end or a duration"),
        ({"end": "2030-01-02", "duration": "1h"}, "either an end or a duration"),
        ({"end": "Tuesday"}, "end: 'Tuesday' is not a time"),
        ({"end": "9999-12-31T23:59"}, "not between the years"),
        ({"duration": "0s"}, "duration: must be longer than 0s"),
        ({"duration": "1h", "timeZone": "Europe/Berlim"}, "'Europe/Berlim' is not a time zone"),
        ({"duration": "7d", "repeat": "weekly"}, "shorter than a week"),
        ({"duration": "1h", "until": "2031-01-01"}, "goes with `repeat: weekly`"),
        ({"duration": "1h", "until": "2029-01-01", **BERLIN}, "not after its start"),
        ({"duration": "1h", "nodes": ["a"], "selector": "b"}, "both nodes and a selector"),
        ({"duration": "1h", "nodes": []}, "nodes: .* at least 1"),
        ({"duration": "1h", "selector": "(a"}, "is not a selector"),
    ],
)
def test_a_window_that_means_nothing_is_refused_with_the_cause(keys, complaint):
    with pytest.raises(Invalid, match=complaint):
        window(start="2030-01-01T08:00", **keys)
