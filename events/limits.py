"""The bounds past which rota refuses or passes over something. docs/limits.md lists them."""

# Messages
MESSAGE_BYTES = 512 * 1024
REQUESTS_PER_MESSAGE = 1_000
REQUEST_ID_LENGTH = 128
STEPS_PER_MESSAGE = 20_000  # of work; a step is about the cost of changing one workload
UNREAD_MESSAGES_PER_PRINCIPAL = 25_000  # of requests that the queue manager has yet to take
REQUESTS_PER_S = 30_000  # of one principal
VAIN_REQUESTS_PER_S = 200  # those that are rejected or ignored
RATE_BURST_S = 100  # how much of those rates may be used at once
BUNDLE_BYTES = 64 * 1024  # of secrets beyond its first workload's
COMMIT_BYTES = 1_000_000  # below NATS's default max_payload, with room for headers

# Values
NAME_LENGTH = 253
TOKEN_LENGTH = 63
QUANTITY = 10**18
DURATION_MS = 100 * 365 * 86_400_000
PRIORITY = 2**31 - 1
RESOURCES = 32
LABELS = 64
LABEL_LENGTH = 1_024
TAINTS = 64  # or tolerations, in one list
EXPRESSION_LENGTH = 32_768
EXPRESSION_TERMS = 32  # the log keeps expressions as text, so these two may only rise
EXPRESSION_DEPTH = 16

# Workloads
POD_SETS = 32
PODS_PER_WORKLOAD = 2_048
POD_RESOURCES = 8_192  # pods times the resources that each names, in one workload
ADMISSION_BYTES = 900_000  # leaves room in its commit for the envelope, or for victims
TASKS_PER_STEP = 10_000  # of one srun, which relays them all
RETRIES = 1_000
DEPENDENCIES = 1_000
RECIPIENTS = 10  # of its notices
ADDRESS_LENGTH = 254
ARRAY_SIZE = 10_000
ARRAY_DEPENDENCIES = 100_000  # its size times its dependencies
PENDING_PER_NAMESPACE = 200_000

# Tasks
TASKS_PER_POD = 4_096  # at once
TASK_BUFFER_BYTES = 2**20  # of output that its client has yet to read
TASK_CHUNK_BYTES = 256 * 1024  # of a stream, in one call
TASK_WAIT_S = 30  # for output, in one call
CLIENT_LEASE_S = 20  # of silence, after which a client outside the job counts as gone
CLIENT_PATIENCE_S = 600  # for which that client waits out an outage
HANG_UP_S = 2  # from the HUP to the KILL of a task whose client has gone

# The config and the nodes
QUEUES = 10_000
TREE_DEPTH = 16
FLAVORS_PER_QUEUE = 256
CHECKS_PER_QUEUE = 16
WORKERS = 100  # clusters behind one dispatcher
QUOTA_FIGURES = 200_000  # queues times the pairs of flavor and resource that they name
LEAST_WEIGHT = 1e-9  # but for 0; a share divided by less can overflow
FLAVOR_LABEL_BYTES = 4_096  # each admitted pod repeats them
GPUS_PER_NODE = 1_024
PODS_PER_NODE = 1_024
PODS_PER_CPU = 4  # on a node with so many CPUs that this allows more
WITHDRAWAL_LENGTH = 300  # of the reason that a node gives
HEALTH_COMMAND_S = 60
WINDOWS = 1_000  # those that are over included

# Deciding
FACTS_PER_COMMIT = 1_000
PODS_PER_COMMIT = 4_096
RESERVATIONS = 8  # at once, claims aside; each costs time in every decision
FLAVOR_OPTIONS = 256  # ways to cover one pod set's resources with flavors
FLAVOR_CHOICES = 64  # tries for a gang's flavors, beyond one for each flavor of each set

# What is kept. The fold forgets by the first two, so they are part of the log's format.
REMEMBERED = 100_000  # ended workloads, and request ids
REMEMBERED_NODES = 10_000  # lost ones, which are still listed
LEAST_KEPT_COMMITS = 100  # in the stream, under retention: the margin for a trim that is late
LOG_BYTES = 64 * 2**20  # the latest output of one pod that its node keeps
TAIL_BYTES = 64 * 1024  # of an ended pod's output, kept in NATS too
TAILS_BYTES = 256 * 2**20  # of all of those
TAILS_PER_MESSAGE = 64
LOG_DAYS = 14  # after its last byte

# Queries
NAMES_PER_QUERY = 10_000
PAGE_BYTES = 512 * 1024  # of a reply to a query, unless its one item is larger
PAGE_ITEMS = 1_000
QUERY_WAIT_MS = 10_000  # for the position that a query names
LOOKAHEAD_CPU_MS = 3_000  # for one explanation or dry run
LOOKAHEAD_CUT_OFF_MS = 4_000  # of CPU, after which it ends even in the middle of a decision
LOOKAHEAD_WAIT_MS = 30_000  # for it to be done, its wait for a turn included
LOOKAHEADS_AT_ONCE = 2
SPANS_LISTED = 8  # of a window that repeats
CALENDAR_AHEAD_MS = 366 * 86_400_000  # how far an explanation follows windows and renewals
PREVIEWED = 250  # of each kind of thing that a dry run lists

# Files
FILE_BYTES = 2 * 2**20  # of manifests, a scenario or a script
FILE_DEPTH = 64
ALIAS_BYTES = 2 * 2**20  # what one file's YAML aliases may stand for, in sum
TRACE_LINE_LENGTH = 65_536
TRACE_ROWS = 5_000_000
HOSTS_PER_LIST = 100_000  # that a Slurm host list may stand for
YARN_CAPACITIES = 100_000  # queues times node labels
SCENARIO_NODES = 100_000  # in one entry of a `nodes` step
