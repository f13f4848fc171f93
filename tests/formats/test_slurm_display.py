from datetime import datetime

import pytest

from rota.events.errors import Invalid
from rota.formats.slurm.display import cpu_time, short_duration, size
from rota.formats.slurm.listed import parse_job_ids
from rota.formats.slurm.moments import parse_moment

NOW = datetime(2032, 3, 10, 9, 30)


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("2030-01-31T12:00", "2030-01-31 12:00"),
        ("2030-01-31", "2030-01-31"),
        ("02/29", "2032-02-29"),
        ("0131", "2032-01-31"),
        ("01/31/30-08:15:02", "2030-01-31 08:15:02"),
        ("7:05PM", "2032-03-10 19:05"),
        ("noon", "2032-03-10 12:00"),
        ("now-2days", "2032-03-08 09:30"),
        ("now+60", "2032-03-10 09:31"),
    ],
)
def test_sacct_reads_times_as_slurm_does(text, moment):
    now_ms = int(NOW.timestamp() * 1000)
    assert parse_moment(text, now_ms) == datetime.fromisoformat(moment).timestamp() * 1000


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("4:00 PM", "2032-03-10 16:00"),
        ("9am", "2032-03-11 09:00"),
        ("midnight", "2032-03-11"),
        ("01/31", "2033-01-31"),
        ("2030-01-31", "2030-01-31"),
    ],
)
def test_a_start_time_that_leaves_out_its_day_or_year_is_the_next_to_come(text, moment):
    found_ms = parse_moment(text, int(NOW.timestamp() * 1000), ahead=True)
    assert found_ms == datetime.fromisoformat(moment).timestamp() * 1000


def test_durations_and_sizes_are_printed_as_slurm_does():
    durations = [short_duration(s * 1000) for s in (4, 3_600, 93_600)]
    assert durations == ["0:04", "1:00:00", "1-02:00:00"]
    assert [cpu_time(s) for s in (0, 0.017, 3_700)] == ["00:00:00", "00:00.017", "01:01:40"]
    assert [size(m << 20) for m in (0, 500, 1536, 2048, 2000)] == [
        "0",
        "500M",
        "1.50G",
        "2G",
        "2000M",
    ]
    assert (size(100 << 20, "G"), size(2 << 30, "M"), size(1025)) == ("0.10G", "2048M", "2K")


def test_ids_may_name_parts_of_arrays_and_steps():
    ids = parse_job_ids("7,8_3 9_[1-2,5%2],10.batch")
    assert [id[1:] for id in ids] == [
        (7, None, None),
        (8, {3}, None),
        (9, {1, 2, 5}, None),
        (10, None, "batch"),
    ]
    with pytest.raises(Invalid):
        parse_job_ids("7_x")
