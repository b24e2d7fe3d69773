"""Start DVC and our programs from a process that has already imported torch and the like.

Those imports are most of a tiny stage's time. Our own code is still read afresh by each stage.
Run as `warm.py serve SOCKET TAGGER`, and as `warm.py SOCKET -m MODULE ...` (or `-c PROGRAM`) in
place of `python`. The program gets its caller's folder, environment, streams and network.
"""

import json
import os
import socket
import sys

SLOW_IMPORTS = """torch._dynamo accelerate spacy pandas matplotlib.figure h5py av onnxruntime
transformers.models.resnet.modeling_resnet transformers.pipelines torch.distributed.run
transformers.models.siglip.modeling_siglip onnxruntime.quantization
dvc.cli.parser dvc.repo.index dvc.repo.experiments dvc.parsing dvc.stage.cache dvc.scm
scmrepo.git pygit2 dulwich.porcelain networkx dvc_render rich.console celery.app hydra""".split()  # noqa: SIM905
NETWORK = "/proc/self/ns/net"


def ask(address, arguments):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        network = [os.open(NETWORK, os.O_RDONLY)] if os.path.exists(NETWORK) else []  # noqa: PTH110
        socket.send_fds(connection, [b"."], [0, 1, 2, *network])
        request = [os.getcwd(), dict(os.environ), arguments]  # noqa: PTH109
        connection.sendall(f"{json.dumps(request)}\n".encode())
        sys.exit(int(connection.recv(16) or 1))


def warm_up(tagger):
    import functools
    import gc
    import importlib

    gc.disable()
    for name in SLOW_IMPORTS:
        importlib.import_module(name)

    interpolate = sys.modules["dvc.parsing.interpolate"]
    interpolate.parse_expr = functools.cache(interpolate.parse_expr)
    interpolate.get_parser()

    spacy, usual = sys.modules["spacy"], {"exclude": ["parser", "ner"]}
    load, loaded = spacy.load, spacy.load(tagger, **usual)
    spacy.load = lambda name, **o: loaded if (str(name), o) == (tagger, usual) else load(name, **o)

    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()


def serve(address, tagger):
    import signal

    warm_up(tagger)
    sys.executable = os.path.join(os.path.dirname(address), "python")  # noqa: PTH118, PTH120
    signal.signal(signal.SIGCHLD, lambda *_: reap())  # which also counts their CPU time as ours
    with socket.create_server(address, family=socket.AF_UNIX) as server:
        print("ready", flush=True)
        while True:
            with server.accept()[0] as connection:
                if os.fork() == 0:
                    try:
                        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                        connection.send(str(run_module(connection)).encode())
                    finally:
                        os._exit(0)


def reap():
    from contextlib import suppress

    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def run_module(connection):
    import runpy
    import threading
    import traceback

    for number, file in enumerate(socket.recv_fds(connection, 1, 4)[1]):
        os.dup2(file, number) if number < 3 else join_network(file)
        os.close(file)
    folder, environment, (option, *sys.argv) = json.loads(connection.makefile().readline())
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    sys.path[:1] = [folder, *filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))]
    read_hub_settings()
    os.setpgid(0, 0)
    threading.Thread(target=die_with_the_caller, args=[connection], daemon=True).start()
    status = 0
    try:
        if option == "-c":
            main = sys.modules["__main__"] = type(sys)("__main__")
            exec(sys.argv[0], vars(main))
        else:
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    except SystemExit as stop:
        if isinstance(status := stop.code or 0, str):
            print(status, file=sys.stderr)
            status = 1
    except Exception:
        traceback.print_exc()
        status = 1
    sys.stdout.flush()
    sys.stderr.flush()
    return int(status)


def join_network(namespace):
    """That of the caller, which may be one of the two in `hosts.py`."""
    import ctypes

    is_another = not os.path.sameopenfile(namespace, own := os.open(NETWORK, os.O_RDONLY))
    os.close(own)
    if is_another and ctypes.CDLL(None, use_errno=True).setns(namespace, 0):
        raise OSError(ctypes.get_errno(), "cannot join the caller's network")


def read_hub_settings():
    """The hub's client reads them from the environment as it is imported."""
    import importlib

    from huggingface_hub import constants, hf_api

    hf_api.api.endpoint = importlib.reload(constants).ENDPOINT


def die_with_the_caller(connection):
    import signal

    connection.recv(1)
    os.killpg(0, signal.SIGKILL)  # the group that `run_module` made


if __name__ == "__main__":
    serve(*sys.argv[2:]) if sys.argv[1] == "serve" else ask(sys.argv[1], sys.argv[2:])
