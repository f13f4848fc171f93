"""`sacctmgr`, as far as tools use it to check an account. rota keeps no list of them."""

from ...events.errors import Invalid
from ...formats.slurm.flags import FlagTable
from ..rendering.terminal import note

FLAGS = FlagTable(
    "sacctmgr [FLAGS] list|show WHAT",
    "s,associations h,help i,immediate n,noheader p,parsable P,parsable2 Q,quiet r,readonly",
)
NO_ACCOUNTS = "rota takes any account and has no QOS; see `rota usage --by account`"


def main(arguments: list[str]) -> int:
    _, words = FLAGS.read(arguments, anywhere=True)
    if [*words, ""][0].lower() not in ("list", "show"):
        raise Invalid(NO_ACCOUNTS)
    note(f"sacctmgr: {NO_ACCOUNTS}")
    return 0
