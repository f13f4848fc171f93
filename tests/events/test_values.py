import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError

from rota.events import limits
from rota.events.errors import Invalid
from rota.events.names import check_key, check_name, check_token
from rota.events.quantities import base_units, format_quantity, parse_quantity
from rota.events.shares import Cap, Percentage, Share
from rota.events.times import format_duration, format_instant, parse_duration, parse_instant

seeded = settings(derandomize=True, database=None, deadline=None)
SHARE = TypeAdapter(Share)
PIECES = ["0", "1", "9" * 19, ".", "-", "+", "e", "E", "m", "Ki", "s", "h", "d", "%", "w", " ", "²"]
near_misses = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
anything = near_misses | st.none() | st.booleans() | st.integers() | st.floats() | st.text()


@pytest.mark.parametrize(
    ("resource", "written", "amount", "printed"),
    [
        ("cpu", 2, 2_000, "2"),
        ("cpu", 0.1, 100, "100m"),
        ("cpu", "500m", 500, "500m"),
        ("cpu", "1e3", 1_000_000, "1000"),
        ("cpu", "1k", 1_000_000, "1000"),
        ("cpu", "1u", 1, "1m"),
        ("matlab", "1E", 10**21, str(10**18)),
        ("memory", "1.5Gi", 3 * 2**29, "1536Mi"),
        ("memory", "1G", 10**9, "1000000000"),
        ("memory", "0Gi", 0, "0"),
        ("hugepages-2Mi", "100m", 1, "1"),
    ],
)
def test_a_quantity_is_an_exact_integer_rounded_up(resource, written, amount, printed):
    assert parse_quantity(resource, written) == amount
    assert format_quantity(resource, amount) == printed


@pytest.mark.parametrize("written", ["", "-1", "2E", "1e19", "16GB", "1K", "1,5", "nan", True, [1]])
def test_what_is_no_quantity_or_out_of_range_is_refused(written):
    with pytest.raises(Invalid, match="memory"):
        parse_quantity("memory", written)


@seeded
@given(st.sampled_from(["cpu", "memory"]), st.data())
def test_every_amount_survives_printing(resource, data):
    amount = data.draw(st.integers(0, limits.QUANTITY * base_units(resource)))
    assert parse_quantity(resource, format_quantity(resource, amount)) == amount


def test_a_duration_is_the_sum_of_its_parts():
    durations = {"500ms": 500, "90s": 90_000, "1h30m": 5_400_000, "1.5d": 129_600_000, "0": 0}
    assert {text: parse_duration(text) for text in durations} == durations


@pytest.mark.parametrize("written", ["", 90, "-1s", "1w", "1h 30m", "40000d"])
def test_what_is_no_duration_or_too_long_is_refused(written):
    with pytest.raises(Invalid):
        parse_duration(written)


@seeded
@given(st.integers(0, limits.DURATION_MS))
def test_every_duration_and_instant_survives_printing(time_ms):
    assert parse_duration(format_duration(time_ms)) == time_ms
    assert parse_instant(format_instant(time_ms)) == time_ms


def test_an_instant_must_state_its_offset():
    assert parse_instant("1970-01-01T01:00:01+01:00") == 1_000
    with pytest.raises(Invalid):
        parse_instant("2030-01-31T12:00:00")


@pytest.mark.parametrize(
    "written", ["30%", "0.000001%", "3w", {"gpu": "8", "memory": "50%", "cpu": "0.5w"}]
)
def test_a_share_is_printed_as_it_was_written(written):
    assert SHARE.dump_python(SHARE.validate_python(written), mode="json") == written


@pytest.mark.parametrize(
    ("type", "written"),
    [(Share, 30), (Share, "-5%"), (Cap, "3w"), (Cap, {"gpu": "1w"}), (Percentage, "101%")],
)
def test_a_share_of_the_wrong_form_is_refused(type, written):
    with pytest.raises(ValidationError):
        TypeAdapter(type).validate_python(written)


@settings(seeded, max_examples=200)
@given(anything)
def test_any_value_is_refused_or_else_survives_printing(value):
    def share(value):
        return SHARE.validate_python(value)

    def print_share(parsed):
        return SHARE.dump_python(parsed, mode="json")

    for parse, show, written in [
        (lambda v: parse_quantity("cpu", v), lambda a: format_quantity("cpu", a), value),
        (parse_duration, format_duration, value),
        (share, print_share, value),
        (share, print_share, {"gpu": value}),
    ]:
        try:
            parsed = parse(written)
        except (Invalid, ValidationError):
            continue
        assert parse(show(parsed)) == parsed


@pytest.mark.parametrize(
    ("check", "good", "bad"),
    [
        (check_name, ["a.B_c-1", "x" * 253], ["", "a/b", "a b", "a\n", "é", "x" * 254]),
        (check_token, ["a_B-1", "x" * 63], ["a.b", "*", ">", "x" * 64]),
        (check_key, ["nvidia.com/gpu"], ["a=b"]),
    ],
)
def test_names_hold_nothing_that_a_subject_or_a_terminal_would_act_on(check, good, bad):
    assert list(map(check, good)) == good
    for text in bad:
        with pytest.raises(Invalid):
            check(text)
