"""Runs a Python function at most once, through `onceward serve`. It needs ONCEWARD_URL and ONCEWARD_TOKEN.

    @once("refund")
    def refund(attempt, charge, cents):
        return payments.refund(charge, cents, idempotency_key=attempt["idempotencyKey"])

    outcome = refund("return-1042", charge="ch_1", cents=500)  # read outcome["status"]

In place of the key, an agent passes its turn: {"conversationId": ..., "requestId": ..., "history": [...]}.
To take an offer, it adds "again" with the value from the refusal.
"""

import functools
import http.client
import json
import os
import time
import urllib.error
import urllib.request
import uuid


class NoEffect(Exception):
    """Raise it when the call certainly did nothing. Any other exception is judged by its words."""


class Refused(Exception):
    """Onceward answered 4xx. The argument is its problem, with `code` and `detail`."""


def post(path, body, headers=None):
    """Both requests are safe to repeat, so this tries for about five minutes."""
    headers = {"Authorization": "Bearer " + os.environ["ONCEWARD_TOKEN"], **(headers or {})}
    request = urllib.request.Request(os.environ["ONCEWARD_URL"] + path, json.dumps(body).encode(), headers)
    for tries in range(60):
        try:
            with urllib.request.urlopen(request, timeout=30) as response:
                return json.load(response)
        except (OSError, http.client.HTTPException) as error:
            if isinstance(error, urllib.error.HTTPError) and error.code < 500:
                raise Refused(json.load(error)) from None
            time.sleep(min(0.1 * 2**tries, 5))
    raise ConnectionError("Onceward did not answer")


def once(action, **rule):
    """`rule` holds further fields of POST /v1/attempts, such as `contract` and `timeout`."""

    def decorate(function):
        @functools.wraps(function)
        def call(key, /, **input):
            turn, headers = (key, {}) if isinstance(key, dict) else ({}, {"Idempotency-Key": key.encode()})
            attempt_id, asked_at = str(uuid.uuid4()), time.monotonic()
            attempt = post("/v1/attempts", dict(rule, **turn, action=action, input=input, attemptId=attempt_id), headers)
            if not attempt["send"]:
                return attempt

            report = functools.partial(post, f"/v1/attempts/{attempt_id}/report")
            if time.monotonic() - asked_at >= attempt["timeLeft"] / 1000:
                return report({"answer": "no_effect", "retryable": True, "message": "The permission came too late"})
            try:
                result = function(attempt, **input)
            except Exception as error:
                answer = "no_effect" if isinstance(error, NoEffect) else "threw"
                return report({"answer": answer, "message": f"{type(error).__name__}: {error}"[:2000]})
            try:
                return report({"answer": "returned", "result": result})
            except (TypeError, ValueError, Refused):
                # A result that is not JSON, or is too large, must not hide the success.
                return {**report({"answer": "succeeded"}), "result": result}

        return call

    return decorate
