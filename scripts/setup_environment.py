"""Create `.venv` with everything that the pipeline needs. Uses the standard library alone."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

VENV = Path(".venv")
PYTHON = VENV / "bin" / "python"


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        stop("Python 3.11 or later is needed", "make PYTHON=python3.11")
    check_git()
    java_is_missing = not succeeds("java", "-version") and not (VENV / "bin" / "java").exists()
    if java_is_missing and not (conda() or can_use_apt()):
        stop_without_java()
    has_venv = succeeds(PYTHON, "-m", "pip", "--version")
    if not has_venv and not succeeds(sys.executable, "-m", "venv", VENV):
        stop("Python cannot create a virtual environment", "sudo apt-get install python3-venv")
    if java_is_missing:
        install_java()

    print("Installing the Python packages, which takes some minutes", flush=True)
    for packages in (*chosen_torch(), ["-r", "requirements.txt"], ["--no-deps", "-e", "."]):
        if not succeeds(PYTHON, "-m", "pip", "install", "-q", *packages, quiet=False):
            stop("pip failed", f"{PYTHON} -m pip install {' '.join(packages)}")
    mend_dry_experiments()
    succeeds(PYTHON, "-c", "from alsonet.data.tagging import load_tagger; load_tagger()")


def mend_dry_experiments() -> None:
    """`dvc exp run --dry` works in a copy that has no outputs, where DVC 3.67 and 3.68 stop at the
    first input that another stage makes: they hash it for their run cache without looking first."""
    for file in VENV.glob("lib/*/site-packages/dvc/stage/cache.py"):
        fault, mended = (
            "dep.def_path and dep.get_hash()",
            "dep.def_path and dep.exists and dep.get_hash()",
        )
        (scratch := file.with_suffix(".mended")).write_text(file.read_text().replace(fault, mended))
        scratch.replace(file)


def chosen_torch() -> "list[list[str]]":
    """pip's arguments for the pinned torch as `TORCH_INDEX` builds it, if that is set."""
    if not (index := os.environ.get("TORCH_INDEX")):
        return []
    pins = Path("requirements.txt").read_text().split()
    pin = next(word for word in pins if word.startswith("torch=="))
    return [["--force-reinstall", "--index-url", index, pin]]


def check_git() -> None:
    if not succeeds("git", "rev-parse", "HEAD"):
        stop("DVC needs a git repository with a commit", "git init; git add .; git commit -m start")
    if not succeeds("git", "var", "GIT_COMMITTER_IDENT"):
        print("note: `dvc exp run` needs `git config user.name NAME` and `user.email` too")


def install_java() -> None:
    print("Installing Java, which scoring needs", flush=True)
    program, source = conda(), ["--override-channels", "-c", "conda-forge", "openjdk=17"]
    if program and succeeds(program, "create", "-y", "-p", VENV.resolve() / "java", *source):
        (VENV / "bin" / "java").unlink(missing_ok=True)
        (VENV / "bin" / "java").symlink_to("../java/bin/java")
    elif not (
        can_use_apt()
        and succeeds("apt-get", "update")
        and succeeds("apt-get", "install", "-y", "default-jre-headless")
    ):
        stop_without_java()


def conda() -> "str | None":
    return next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)


def can_use_apt() -> bool:
    return os.geteuid() == 0 and shutil.which("apt-get") is not None


def succeeds(*command: "str | Path", quiet: bool = True) -> bool:
    try:
        return subprocess.run(command, capture_output=quiet).returncode == 0
    except FileNotFoundError:
        return False


def stop_without_java() -> NoReturn:
    on_mac = sys.platform == "darwin"
    line = "brew install --cask temurin" if on_mac else "sudo apt-get install default-jre-headless"
    stop("scoring needs Java", line)


def stop(problem: str, line: str) -> NoReturn:
    sys.exit(f"error: {problem}. Run this, then `make` again: {line}")


if __name__ == "__main__":
    main()
