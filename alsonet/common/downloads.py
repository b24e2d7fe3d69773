"""Download a file, going on after a break; and say why a download failed."""

import ssl
import time
from collections.abc import Iterator
from http import HTTPStatus
from pathlib import Path
from typing import Any

from alsonet.common.errors import InputError, first_line
from alsonet.common.files import naming
from alsonet.common.progress import Progress

PAUSES = (1, 5)  # seconds before each further try

PATIENCE = 30  # seconds that the hub may stay silent


class _PassingFault(InputError):
    """Another try may work."""


def fetch(url: str, path: Path) -> None:
    """Goes on after what `path` already holds, if the server can."""
    for pause in PAUSES:
        try:
            return _fetch_once(url, path)
        except _PassingFault:
            time.sleep(pause)
    _fetch_once(url, path)


def _fetch_once(url: str, path: Path) -> None:
    import requests  # slow to import

    have = path.stat().st_size if path.exists() else 0
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    try:
        with requests.get(url, headers=headers, stream=True, timeout=60) as response:
            if have and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return  # it is whole already
            response.raise_for_status()
            have *= response.status_code == HTTPStatus.PARTIAL_CONTENT
            total = have + int(response.headers.get("Content-Length", 0))
            if total >= 10**6:
                print(f"{url}: downloading {total / 10**6:,.0f} MB", flush=True)
            bar = Progress[None](
                label=url.rpartition("/")[2], initial=have, total=total, unit="B", unit_scale=True
            )
            with bar, naming(path), path.open("ab" if have else "wb") as file:
                for chunk in response.iter_content(2**16):
                    bar.update(file.write(chunk))
    except requests.exceptions.ChunkedEncodingError:
        raise _PassingFault(f"{url}: the download was cut short") from None
    except (requests.ConnectionError, requests.Timeout) as error:
        if cause := known_cause(error):
            raise InputError(f"{url}: {cause}") from None
        raise _PassingFault(f"{url}: the server cannot be reached") from None
    except requests.RequestException as error:
        status = 0 if error.response is None else error.response.status_code
        is_busy = status >= 500 or status == HTTPStatus.TOO_MANY_REQUESTS
        kind = _PassingFault if is_busy else InputError
        raise kind(f"{url}: cannot be downloaded ({first_line(error)})") from None


def limit_hub_waits() -> None:
    """Its client waits for ever, wherever a call of its own or of transformers names no limit."""
    from huggingface_hub import get_session

    if _with_patience not in (hooks := get_session().event_hooks["request"]):
        hooks.append(_with_patience)


def _with_patience(request: Any) -> None:
    limits = request.extensions.get("timeout", {})
    request.extensions["timeout"] = {phase: each or PATIENCE for phase, each in limits.items()}


def known_cause(error: BaseException) -> str | None:
    """The cause and its remedy, for a failed TLS check or a gated model."""
    for each in _chain(error):
        if isinstance(each, ssl.SSLCertVerificationError):
            return (
                f"the server's TLS certificate was refused ({each.verify_message}); if your network"
                " has its own certificate authority, name its file in the environment variables"
                " SSL_CERT_FILE and REQUESTS_CA_BUNDLE"
            )
        if isinstance(each, ssl.SSLError):
            return f"no TLS connection could be made ({each.reason}); check any proxy's address"
        if type(each).__name__ == "GatedRepoError":  # the hub's library is slow to import
            return (
                "the model is gated; accept its terms on its Hugging Face page, and then log in"
                " with `hf auth login`, or set HF_TOKEN"
            )
    return None


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__
