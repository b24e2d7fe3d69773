"""Downloads that end, and why one failed. Libraries wrap the cause in other errors."""

import ssl
from collections.abc import Iterator
from typing import Any

PATIENCE = 30  # seconds that the hub may stay silent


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
