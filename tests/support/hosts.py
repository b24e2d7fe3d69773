"""Two hosts on this machine: in network namespaces where that is allowed, and else on loopback."""

import os
import shutil
import socket
import subprocess
import time
import uuid
from contextlib import contextmanager, suppress

import psutil


class Hosts:
    def __init__(self, folder, spaces, python):
        self.python = python
        self.spaces, self.folder, self.started = spaces, folder, []
        self.address = "10.77.0.1" if spaces else "127.0.0.1"
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]

    def start(self, host, command, **options):
        inside = ["ip", "netns", "exec", self.spaces[host]] if self.spaces else []
        log = self.folder / f"{len(self.started)}.log"
        options["env"] = options.get("env", os.environ) | {"OMP_NUM_THREADS": "1"}
        with log.open("w") as file:
            process = subprocess.Popen(
                [*inside, *map(str, command)], stdout=file, stderr=file, **options
            )
        process.said = log.read_text
        self.started.append(process)
        return process

    def start_both(self, words, launcher="ranks", program=("-m", "alsonet")):
        """By `torchrun` or `accelerate`; or with only the variables that a cluster sets."""
        return [self.launch(host, launcher, [*program, *words]) for host in (0, 1)]

    def launch(self, host, launcher, words):
        if launcher == "ranks":
            own = {"RANK": host, "LOCAL_RANK": 0, "WORLD_SIZE": 2, "LOCAL_WORLD_SIZE": 1}
            own |= {"MASTER_ADDR": self.address, "MASTER_PORT": self.port}
            environment = os.environ | {name: str(value) for name, value in own.items()}
            return self.start(host, [*self.python, *words], env=environment)
        start = {
            "torchrun": f"torch.distributed.run --nnodes 2 --node-rank {host}"
            f" --master-addr {self.address} --master-port {self.port}",
            "accelerate": "accelerate.commands.launch --multi_gpu --num_machines 2"
            f" --num_processes 2 --machine_rank {host} --main_process_ip {self.address}"
            f" --main_process_port {self.port}",
        }
        return self.start(host, [*self.python, "-m", *start[launcher].split(), *words])

    def run(self, *arguments):
        both = self.start_both(*arguments)
        assert [each.wait(300) for each in both] == [0, 0], [each.said() for each in both]
        return [each.said() for each in both]

    def set_link(self, state):
        if self.spaces:
            _ip(f"-n {self.spaces[1]} link set wire {state}")


def wait_until(condition, process):
    deadline = time.monotonic() + 200
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline, process.said()
        time.sleep(0.01)


def kill(process):
    """With all that it has started."""
    with suppress(psutil.Error):
        for each in [top := psutil.Process(process.pid), *top.children(recursive=True)]:
            with suppress(psutil.Error):
                each.kill()
    process.wait()


@contextmanager
def two_hosts(folder, python):
    spaces, made = [f"alsonet-{uuid.uuid4().hex[:8]}" for _ in range(2)], False
    with suppress(OSError, subprocess.CalledProcessError):
        for space in spaces:
            _ip(f"netns add {space}")
        _ip(f"-n {spaces[0]} link add wire type veth peer name wire netns {spaces[1]}")
        for number, space in enumerate(spaces, 1):
            _ip(f"-n {space} address add 10.77.0.{number}/24 dev wire")
            _ip(f"-n {space} link set wire up")
            _ip(f"-n {space} link set lo up")
        made = True
    hosts = Hosts(folder, spaces if made else None, python)
    try:
        yield hosts
    finally:
        for process in hosts.started:
            if process.poll() is None:
                kill(process)
        for space in spaces if shutil.which("ip") else ():
            subprocess.run(["ip", "netns", "delete", space], capture_output=True)


def _ip(words):
    subprocess.run(["ip", *words.split()], check=True, capture_output=True)
