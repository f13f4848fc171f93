"""An admission check that passes small jobs at once, and leaves large ones to a person.

    python examples/approval.py --gpus 4 --credentials approval.json

It goes with a queue that has `checks: [{name: approval, timeout: 2d, whenSilent: reject}]`. For
each large job it prints the command that approves it: send those lines wherever people look.
"""

import argparse

from rota.client import connect_blocking


def gpus_of(status):
    """Those of all its pods, by an agent's name for them or by a vendor's, as in Kubernetes."""
    amounts = [text for name, text in status["resources"].items() if name.split("/")[-1] == "gpu"]
    return sum(int(text[:-1]) / 1000 if text.endswith("m") else int(text) for text in amounts)


def serve(rota, most_gpus):
    for allotment in rota.follow_check("approval"):
        if allotment.closed or allotment.answer != "pending":
            continue
        gpus = gpus_of(allotment.status)
        if gpus <= most_gpus:
            rota.answer(allotment, "ready")
        # The same message again changes nothing, so after a restart nobody is asked twice.
        elif rota.answer(allotment, "pending", message=f"over {most_gpus} GPUs need approval"):
            command = f"rota check approval {allotment.workload} ready"
            asks = f"{allotment.status['owner']} asks for {gpus:g} GPUs"
            print(f"{asks}: {command} --allotment {allotment.number}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Answer the check `approval` for small jobs.")
    parser.add_argument("--gpus", type=int, default=4, help="the most that need no approval")
    parser.add_argument("--credentials", help="the check's own")
    arguments = parser.parse_args()
    with connect_blocking(credentials=arguments.credentials) as rota:
        serve(rota, arguments.gpus)
