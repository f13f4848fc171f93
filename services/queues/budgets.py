"""A fact marks each budget that reaches 80% or 100%, and each that is renewed or raised."""

from ...events.budgets import in_hours
from ...events.facts import BudgetMarked
from ...projections.cluster.spending import SPENT, budget_at
from ..policy.draft import Draft

PERCENTS = (80, SPENT)


def mark_budgets(draft: Draft) -> None:
    state = draft.state
    for key, meter in sorted(state.meters.items()):
        budget, (queue, user, resource) = budget_at(state.config, key), key
        assert budget
        holds, spent, now_ms = meter.at(draft.now_ms, budget)
        amount, (_, renews_ms) = budget.amount(resource), budget.period(now_ms)
        percent = max((each for each in PERCENTS if spent * 100 >= amount * each), default=0)
        if percent != state.budget_marks.get(key, 0) and not draft.is_full:
            draft.add(
                BudgetMarked(
                    subject=user or queue,
                    queue=queue,
                    user=user,
                    resource=resource,
                    percent=percent,
                    hours=in_hours(resource, amount),
                    spent_hours=in_hours(resource, spent),
                    renews_ms=renews_ms,
                )
            )
        if percent:
            draft.wake_at(renews_ms)
        if holds and percent < SPENT:
            mark = min(each for each in PERCENTS if each > percent)
            due_ms = now_ms + _ms_to_spend(amount * mark - spent * 100, holds)
            if due_ms >= renews_ms:  # so the count starts again first
                due_ms = renews_ms + _ms_to_spend(amount * PERCENTS[0], holds)
            draft.wake_at(due_ms)


def _ms_to_spend(hundredths: int, holds: int) -> int:
    return -(-hundredths // (holds * 100))
