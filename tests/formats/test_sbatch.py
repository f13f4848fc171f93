import subprocess
import sys
from pathlib import Path

import pytest

from rota.events.errors import Invalid
from rota.formats.slurm.batch import read_batch
from rota.formats.slurm.values import parse_slurm_size, parse_slurm_time
from rota.services.agent.launches import read_script

SCRIPT = """\
#!/bin/bash
#SBATCH --job-name="résumé 1"   # what it is called
#SBATCH -p gpu -t 1-12:00:00

# a comment does not end the flags
#SBATCH --cpus-per-task 4 --mem=16G
##SBATCH --gres=gpu:8
#SBATCH -o logs/%x-%j.out -e logs/%j.err --chdir=run
echo "$@"
"""


def batch_of(line, **environment):
    return read_batch([*line.split(), "--wrap", "true"], environment, Path("/home/ada"))


def pod_set_of(line, **environment):
    return batch_of(line, **environment).workload.wire()["podSets"][0]


def test_a_script_becomes_a_workload(write):
    batch = read_batch([write(SCRIPT)], {"PATH": "/bin"}, Path("/home/ada"))
    workload = batch.workload.wire()
    env = workload["podSets"][0].pop("env")
    assert workload == {
        "kind": "Workload",
        "name": "resume_1",
        "queue": "gpu",
        "timeLimit": "1d12h",
        "labels": {"job-name": "résumé 1"},
        "podSets": [
            {
                "resources": {"cpu": "4", "memory": "16Gi"},
                "script": SCRIPT,
                "workdir": "/home/ada/run",
                "output": "logs/%x-%j.out",
                "error": "logs/%j.err",
            }
        ],
    }
    assert env.pop("SLURM_SUBMIT_HOST")
    assert env == {
        "PATH": "/bin",
        "SLURM_JOB_NAME": "résumé 1",
        "SLURM_SUBMIT_DIR": "/home/ada",
        "SLURM_NTASKS": "1",
        "SLURM_NPROCS": "1",
        "SLURM_CPUS_PER_TASK": "4",
        "ROTA_SRUN": "share",
    }
    assert batch.notes == []


def test_a_script_saved_on_windows_is_the_same_script(write):
    saved = write(("\n" + SCRIPT).replace("\n", "\r\n").encode("utf-8-sig"), "saved")
    clean = read_batch([write(SCRIPT)], {}, Path("/"))
    assert read_batch([saved], {}, Path("/")).workload == clean.workload


def test_the_command_line_overrides_the_environment_which_overrides_the_script(write):
    environment = {"SBATCH_PARTITION": "short", "SBATCH_TIMELIMIT": "5"}
    words = ["--time=10", "--mem-per-cpu", "1G", write(SCRIPT)]
    workload = read_batch(words, environment, Path("/")).workload
    assert (workload.queue, workload.time_limit_ms) == ("short", 600_000)
    assert workload.pod_sets[0].resources["memory"] == 4 * 2**30


def test_words_after_the_script_are_its_arguments_and_stay_text(write):
    arguments = ["--time", "a  b", "$(echo no)", "it's"]
    workload = read_batch([write(SCRIPT), *arguments], {}, Path("/")).workload
    script = workload.pod_sets[0].script
    assert subprocess.check_output(["bash", "-c", script], text=True) == " ".join(arguments) + "\n"
    assert script.count("\n") == SCRIPT.count("\n")


@pytest.mark.parametrize(
    "text",
    [
        f"#!{sys.executable} -u\nimport sys\nprint(*sys.argv[1:], input(), sep='|')",
        '#!/bin/bash\nread line; IFS="|"; echo "$*|$line"',
    ],
)
def test_any_script_gets_its_arguments_and_its_input(write, text):
    arguments = ["a  b", '$HOME "${x}" \\n', "it's\n#two"]
    words = ["-i", write("from a file\n", "in put"), write(text), *arguments]
    interpreter, script = read_script(read_batch(words, {}, Path("/")).workload.pod_sets[0].script)
    said = subprocess.check_output([*interpreter, write(script, "run")], text=True)
    assert said == "|".join([*arguments, "from a file\n"])


@pytest.mark.parametrize(
    ("line", "count", "resources", "tasks"),
    [
        ("", 1, {"cpu": "1"}, 1),
        ("-n8 -c2", 1, {"cpu": "16"}, 8),
        ("-N2", 2, {"cpu": "1"}, 2),
        ("-N 2-4 -n 5", 2, {"cpu": "3"}, 5),
        ("-N4 -n2", 2, {"cpu": "1"}, 2),
        ("-n8 --tasks-per-node=4 --mem-per-cpu=500", 2, {"cpu": "4", "memory": "2000Mi"}, 8),
        ("-N2 --ntasks-per-node=4 --gpus-per-task=1", 2, {"cpu": "4", "gpu": "4"}, 8),
        (
            "-N2 -G4 --cpus-per-gpu=3 --mem-per-gpu=1GB",
            2,
            {"cpu": "6", "memory": "2Gi", "gpu": "2"},
            2,
        ),
        (
            "--gres=gpu,fpga:2 -L matlab@db:3",
            1,
            {"cpu": "1", "gpu": "1", "fpga": "2", "matlab": "3"},
            1,
        ),
        ("--gpus=2 --ntasks-per-gpu=3", 1, {"cpu": "6", "gpu": "2"}, 6),
        ("-n4 --ntasks-per-gpu=2", 1, {"cpu": "4", "gpu": "2"}, 4),
        ("-n2 --tres-per-task=cpu=3,gres/gpu=1", 1, {"cpu": "6", "gpu": "2"}, 2),
        ("-n8 --overcommit", 1, {"cpu": "1"}, 8),
        ("--gres=gpu:0 --mincpus=2", 1, {"cpu": "2"}, 1),
    ],
)
def test_each_node_is_a_pod_that_holds_its_tasks(line, count, resources, tasks):
    pod_set = pod_set_of(line)
    assert (pod_set.get("count", 1), pod_set["resources"]) == (count, resources)
    assert pod_set.get("maxPerNode") == (1 if count > 1 else None)
    assert pod_set["env"]["SLURM_NTASKS"] == str(tasks)


@pytest.mark.parametrize(
    "line", ["--gres=gpu:2080ti:2", "--gpus=2080ti:2", "--gpus-per-node 2080ti:2"]
)
def test_a_type_of_gpu_is_a_flavor(line):
    pod_set = pod_set_of(line)
    assert (pod_set["flavors"], pod_set["resources"]["gpu"]) == (["2080ti"], "2")


@pytest.mark.parametrize(
    ("line", "key", "value"),
    [
        ("--array=0-20:4%2", "array", {"indexes": "0-20:4", "maxRunning": 2}),
        ("-HQ", "held", True),
        ("--no-requeue", "requeue", False),
        ("--nice=10", "priority", -10),
        ("--part=long", "queue", "long"),
        ("-J 2030", "name", "job-2030"),
        ("--time=UNLIMITED", "timeLimit", None),
        ("--signal=SIGUSR2@90", "warning", {"signal": "USR2", "before": "1m30s", "to": "tasks"}),
        ("--signal=B:10", "warning", {"signal": "USR1", "before": "1m", "to": "main"}),
        ("-d 7", "after", [{"name": "7", "state": "ended"}]),
        (
            "--dependency=afterok:1:2_3,afternotok:prep",
            "after",
            [
                {"name": "1", "state": "succeeded"},
                {"name": "2_3", "state": "succeeded"},
                {"name": "prep", "state": "failed"},
            ],
        ),
    ],
)
def test_a_flag_sets_its_key(line, key, value):
    assert batch_of(line).workload.wire().get(key) == value


def test_output_goes_where_slurm_puts_it():
    assert pod_set_of("")["output"] == "slurm-%j.out"
    assert pod_set_of("-a 1-3")["output"] == "slurm-%A_%a.out"


@pytest.mark.parametrize(
    ("line", "exported"),
    [
        ("", {"A": "1", "B": "2"}),
        ("--export=NONE", {}),
        ("--export=A,C=3", {"A": "1", "C": "3"}),
        ("--export=B='x,y',ALL", {"A": "1", "B": "x,y"}),
    ],
)
def test_export_chooses_what_a_job_inherits(line, exported):
    env = pod_set_of(line, A="1", B="2", SLURM_ARRAY_TASK_ID="9")["env"]
    assert {
        key: env[key] for key in ("A", "B", "C", "SLURM_ARRAY_TASK_ID") if key in env
    } == exported


@pytest.mark.parametrize(
    ("line", "limits"),
    [("--export=NONE", "CORE STACK"), ("--propagate=stack", "STACK"), ("--propagate=NONE", "")],
)
def test_the_umask_always_travels_and_propagate_chooses_the_ulimits(line, limits):
    env = pod_set_of(line, ROTA_UMASK="0077", ROTA_RLIMIT_CORE="0", ROTA_RLIMIT_STACK="1")["env"]
    assert env["ROTA_UMASK"] == "0077"
    assert [name.rpartition("_")[2] for name in env if "RLIMIT" in name] == limits.split()


def test_an_image_and_an_open_mode_reach_the_pod_set():
    pod_set = pod_set_of("--open-mode=append --container-image=nvcr.io#nvidia/pytorch:24.01")
    assert (pod_set["openMode"], pod_set["image"]) == ("append", "nvcr.io/nvidia/pytorch:24.01")


@pytest.mark.parametrize("flags", ["--gpus=3", "-n3 --gpus-per-task=1"])
def test_gpus_that_do_not_divide_among_the_nodes_get_a_note(flags):
    note = batch_of(f"-N2 {flags}").notes[0]
    assert note.endswith("each of the 2 nodes gets 2, so the job holds 4 GPUs and not 3")


def test_whatever_is_not_honoured_is_named(write):
    script = "#!/bin/sh\n#SBATCH --tmp=1G\n #SBATCH -c2\ntrue\n#SBATCH -c4\n"
    notes = read_batch(["--mem=0", write(script)], {}, Path("/")).notes
    assert notes == [
        "f:3: an indented #SBATCH is only a comment, as in Slurm",
        "f:5: an #SBATCH after the first command is only a comment, as in Slurm",
        "f:2: --tmp: not honoured",
        "--mem: not honoured: 0 would be all of a node's memory; none is set aside",
    ]


def test_a_wrap_inside_a_script_is_named(write):
    batch = read_batch([write("#!/bin/sh\n#SBATCH --wrap=date\ntrue")], {}, Path("/"))
    assert batch.notes == ["f:2: --wrap: not honoured in a script; the script itself runs"]


def test_types_of_what_is_no_gpu_are_named_and_their_amounts_added():
    flags = "--gres=gpu:t4:1,nic:fast:2,nic:1"
    assert batch_of(flags).notes == ["--gres: not honoured for the type fast; any nic will do"]
    assert pod_set_of(flags)["resources"]["nic"] == "3"


def test_of_two_flags_that_disagree_on_gpus_the_one_passed_over_is_named():
    assert batch_of("--gres=gpu:2 --gpus=2").notes == []
    assert batch_of("--gres=gpu:a100:2 --gpus=1").notes == [
        "--gres: not honoured for GPUs, since --gpus is given too"
    ]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--tiem=5", "--tiem is not a flag of sbatch; did you mean 'time'?"),
        ("--ntasks-per=2", "--ntasks-per could be any of --ntasks-per-core,"),
        ("-Z", "-Z is not a flag of sbatch"),
        ("--time", "--time needs a value"),
        ("--time=2h", "--time: '2h' is not a time"),
        ("--mem=16 G", "'G' is not a flag"),
        ("\N{EN DASH}time=5", "'\N{EN DASH}time=5' is not a flag"),
        ("-J 'open", "no closing quotation"),
        ("-c 0", "--cpus-per-task: '0' is not a whole number above 0"),
        ("-N 99999", "--nodes: 99999 is not a count or range within"),
        ("-N1 -n8 --ntasks-per-node=4", "--ntasks: 8 tasks at 4 a node need 2 nodes"),
        ("--gres=gpu:-1", "--gres: 'gpu:-1' is not a resource"),
        ("--array=0-999999999", "--array: an array has at most"),
        ("--begin=soon", "--begin: 'soon' is not a time"),
        ("-d singleton?afterok:1", "--dependency: a delay with +, or singleton"),
        ("-d afterok:1?afterok:2,afterok:3", "--dependency: join its parts"),
        ("-d afterok:", "--dependency: 'afterok:' lacks a job's id"),
        ("hetjob", "hetjob cannot be honoured"),
    ],
)
def test_a_bad_flag_is_refused_with_its_line(write, flags, cause):
    with pytest.raises(Invalid) as refusal:
        read_batch([write(f"#!/bin/sh\n#SBATCH {flags}\ntrue\n")], {}, Path("/"))
    assert str(refusal.value).startswith(f"f:2: {cause}")
    assert refusal.value.exit_code == 1


@pytest.mark.parametrize(
    "words", [["-t", "soon", "f"], ["--wrap", "true", "f"], ["-o\udcff", "f"], ["f", "\udcff"]]
)
def test_a_bad_command_line_is_wrong_usage(write, words):
    write("#!/bin/sh\n")
    with pytest.raises(Invalid) as refusal:
        read_batch(words, {}, Path("/"))
    assert refusal.value.exit_code == 2


def test_times_and_sizes_are_read_as_slurm_reads_them():
    times = {"5": 300, "5:30": 330, "1:02:03": 3_723, "1-2": 93_600, "1-2:03": 93_780, "0": 0}
    assert {text: parse_slurm_time(text) / 1000 for text in times} == times
    sizes = {"512": 2**29, "16G": 2**34, "16gb": 2**34, "1.5K": 1_536}
    assert {text: parse_slurm_size(text) for text in sizes} == sizes
