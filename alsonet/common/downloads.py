"""Download a file, going on after a break."""

import time
from http import HTTPStatus
from pathlib import Path

import requests

from alsonet.common.errors import InputError, first_line
from alsonet.common.files import naming
from alsonet.common.network import known_cause
from alsonet.common.progress import Progress

PAUSES = (1, 5)  # seconds before each further try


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
