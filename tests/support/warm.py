"""Start the pipeline's stages from a process that has already imported torch and the like.

Those imports are most of a tiny stage's time. Our own code is still read afresh by each stage.
Run as `warm.py serve SOCKET`, and as `warm.py SOCKET -m MODULE ...` in place of `python`.
"""

import json
import os
import socket
import sys

SLOW_IMPORTS = ["torch._dynamo", "accelerate", "spacy", "pandas", "matplotlib.figure", "h5py"]
SLOW_IMPORTS += ["transformers.models.resnet.modeling_resnet", "transformers.pipelines"]


def ask(address, arguments):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        request = json.dumps([os.getcwd(), arguments]).encode()  # noqa: PTH109
        socket.send_fds(connection, [request], [0, 1, 2])
        sys.exit(int(connection.recv(16) or 1))


def serve(address):
    import gc
    import importlib
    import signal

    for name in SLOW_IMPORTS:
        importlib.import_module(name)
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.create_server(address, family=socket.AF_UNIX) as server:
        print("ready", flush=True)
        while True:
            with server.accept()[0] as connection:
                if os.fork() == 0:
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                    connection.send(str(run_module(connection)).encode())
                    os._exit(0)


def run_module(connection):
    import runpy
    import traceback

    request, streams, *_ = socket.recv_fds(connection, 2**16, 3)
    folder, (_, *sys.argv) = json.loads(request)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    os.chdir(folder)
    sys.path[0] = folder
    status = 0
    try:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    except SystemExit as stop:
        status = stop.code or 0
    except Exception:
        traceback.print_exc()
        status = 1
    sys.stdout.flush()
    sys.stderr.flush()
    return status


if __name__ == "__main__":
    serve(sys.argv[2]) if sys.argv[1] == "serve" else ask(sys.argv[1], sys.argv[2:])
