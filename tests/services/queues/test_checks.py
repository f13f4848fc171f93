import pytest

from tests.services.queues.bench import Bench, queue, refusal


@pytest.mark.parametrize("keys", [{}, {"held": True}, {"array": {"indexes": "0-1"}}])
def test_a_check_cannot_learn_the_names_of_work_that_it_is_not_asked_about(keys):
    bench = Bench(queue("default", checks=["approval"]), n1={"cpu": 1})
    id = bench.submit("confidential", **keys).id
    answer = bench.ask("check", f"default/{id}", "@data/eve", check="data", answer="ready")
    assert f"default/{id} " in refusal(answer)
    assert "confidential" not in repr(answer)
