import pytest

from rota.events.errors import Invalid
from rota.events.expressions import among, check_expression, joined, parse_expression

LABELS = {"zone": "a", "cores": "64", "note": 'say "or" (twice)', "or": ""}


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("zone", True),
        ("!zone", False),
        ("zone=a,cores==64", True),
        ("rack != x", True),
        ("zone in (b, c)", False),
        ("zone notin (b,c) and rack notin (x)", True),
        ("zone=a or zone=b and rack", True),
        ("(zone=a or zone=b) and rack", False),
        ("cores > 63 and cores < 65", True),
        ("cores > 64 or zone < 1 or rack < 1", False),
        ('or = "" and zone', True),
        (among("note", [LABELS["note"]]), True),
        (joined("and", ["zone or cores", "", "rack"]), False),
    ],
)
def test_an_expression_holds_or_not(text, holds):
    assert parse_expression(text).holds(LABELS) is holds


def test_partial_labels_rule_out_only_by_the_keys_that_they_have():
    assert parse_expression("zone=a and rack=x").holds(LABELS, partial=True)
    assert not parse_expression("zone=b and rack=x").holds(LABELS, partial=True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "needs a label at its end"),
        ("zone=a|b", "needs `and` or `or` at '|'"),
        ("zone in a", "needs `(` at 'a'"),
        ("zone in ()", "needs a value at ')'"),
        ("(zone", "needs `)` at its end"),
        ("cores > many", "needs a whole number"),
        ('zone="a', "needs a value"),
        (r'zone="\q"', "as in JSON"),
        ('"\\' * 16_000, r"""needs a label at '"\\"\\"""),
        ("(" * 5_000, "more than 16 deep"),
        (",".join("a" * 33), "over 32 terms"),
        ("a" * 40_000, "the limit is 32768"),
    ],
    ids=range(12),
)
def test_a_bad_expression_is_refused_with_its_cause(text, cause):
    with pytest.raises(Invalid) as refusal:
        check_expression(text)
    assert cause in str(refusal.value)
