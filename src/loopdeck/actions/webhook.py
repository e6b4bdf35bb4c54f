"""Posts alerts to a Slack-style hook. The URL is a secret, so no error ever quotes it."""

import http.client
import time
import urllib.error
import urllib.request

import msgspec

from loopdeck.model.message import Message, msg

VARIABLE = "HARNESS_WEBHOOK_URL"
_TIMEOUT = 5
_PAUSES = (1, 3)  # between attempts


def post(url: str, payload: dict[str, object]) -> Message | None:
    """Why it failed, if it did."""
    # Only these handlers: no redirect to another host, and no file: or ftp: URL.
    opener = urllib.request.OpenerDirector()
    for handler in (
        urllib.request.ProxyHandler(),
        urllib.request.HTTPHandler(),
        urllib.request.HTTPSHandler(),
        urllib.request.UnknownHandler(),
    ):
        opener.add_handler(handler)
    if not url.lower().startswith(("http://", "https://")):
        return msg("webhook.bad_url")
    for pause in (*_PAUSES, 0):
        try:
            request = urllib.request.Request(
                url, msgspec.json.encode(payload), {"Content-Type": "application/json"}
            )
            with opener.open(request, timeout=_TIMEOUT) as response:
                status = response.status
        except (ValueError, http.client.InvalidURL):
            return msg("webhook.bad_url")
        except (OSError, http.client.HTTPException) as error:
            cause = error.reason if isinstance(error, urllib.error.URLError) else error
            failure = msg("webhook.failed", error=type(cause).__name__)
        else:
            if status < 300:
                return None
            failure = msg("webhook.failed", error=f"HTTP {status}")
            if status < 500 and status != 429:
                break
        time.sleep(pause)
    return failure
