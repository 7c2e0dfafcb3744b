"""Keeps generated requests from blocking what the rest of the run needs.

The run's key needs no such protection: it is the --admin-key, which the API cannot revoke.
"""

import os
from typing import Any

import schemathesis

# The hosts of the targets in schemathesis.toml and in the examples of openapi.yaml, and their parent domain.
TARGET_HOSTS = {"example.com", "com"}
MAX_WEBHOOK_URL_LENGTH = 2048


def is_target_host(value: object) -> bool:
    return isinstance(value, str) and value.strip().removeprefix("*.").rstrip("./").lower() in TARGET_HOSTS


@schemathesis.hook
def before_call(context: schemathesis.HookContext, case: schemathesis.Case, kwargs: dict[str, Any]) -> None:
    """Replace a protected name with another valid one, so that the request's validity does not change."""
    body = case.body
    if not isinstance(body, dict):
        return
    if case.path == "/api/v1/blocks":
        if body.get("workspace") == "default":
            body["workspace"] = "reported"
        if is_target_host(body.get("host")):
            body["host"] = "blocked.example"
    # A target under a registered domain is rejected, so registering its host has the effect of a block.
    if case.path == "/api/v1/domains" and is_target_host(body.get("domain")):
        body["domain"] = "registered.example"
    # The server connects to a webhook's URL, so every URL that the schema allows becomes one of the server under test.
    url = body.get("url")
    if case.path.startswith("/api/v1/webhooks") and isinstance(url, str) and 0 < len(url) <= MAX_WEBHOOK_URL_LENGTH:
        body["url"] = os.environ["SHORTFLEET_URL"] + "/api/v1/receiver"
