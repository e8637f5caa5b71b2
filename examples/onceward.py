"""Runs a Python function at most once, through `onceward serve`. It needs ONCEWARD_URL and ONCEWARD_TOKEN.

    @once("refund")
    def refund(attempt, charge, cents):
        return payments.refund(charge, cents, idempotency_key=attempt["idempotencyKey"])

    outcome = refund("return-1042", charge="ch_1", cents=500)  # read outcome["status"]

An `async def` works in the same way, and is awaited. This needs Python 3.9.
In place of the key, an agent passes its turn: {"conversationId": ..., "requestId": ..., "history": [...]}.
To take an offer, it adds "again" with the value from the refusal.
"""

import asyncio
import functools
import http.client
import inspect
import json
import os
import queue
import threading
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


def ask(key, fields):
    """Returns the permission or the answer, and the function that reports how the attempt ended."""
    turn, headers = (key, {}) if isinstance(key, dict) else ({}, {"Idempotency-Key": key.encode()})
    attempt_id, asked_at = str(uuid.uuid4()), time.monotonic()
    attempt = post("/v1/attempts", dict(fields, **turn, attemptId=attempt_id), headers)
    send = functools.partial(post, f"/v1/attempts/{attempt_id}/report")
    if attempt["send"] and time.monotonic() - asked_at >= attempt["timeLeft"] / 1000:
        late = {"answer": "no_effect", "retryable": True, "message": "The permission came too late"}
        return {**send(late), "send": False}, None
    return attempt, functools.partial(report, send, attempt)


def report(send, attempt, **ending):
    """Gives the outcome or, after five seconds with no answer, what is known here. The report then goes on by itself."""
    outcomes = queue.SimpleQueue()
    threading.Thread(target=lambda: outcomes.put(deliver(send, **ending)), daemon=False).start()
    try:
        return outcomes.get(timeout=5)
    except queue.Empty:
        known = {"error": {"message": words(ending["error"])}} if "error" in ending else ending
        message = "It ran, and its end is not recorded yet. Do not repeat it."
        return dict(known, operationId=attempt["operationId"], status="pending", effect="possible", message=message)


def deliver(send, result=None, error=None):
    if error is not None:
        return send({"answer": "no_effect" if isinstance(error, NoEffect) else "threw", "message": words(error)})
    try:
        return send({"answer": "returned", "result": result})
    except (TypeError, ValueError, RecursionError, Refused):
        # A result that is not JSON, or is too large, must not hide the success.
        return {**send({"answer": "succeeded"}), "result": result}


def words(error):
    return f"{type(error).__name__}: {error}"[:2000]


def once(action, **rule):
    """`rule` holds further fields of POST /v1/attempts, such as `contract` and `timeout`."""

    def decorate(function):
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("A generator returns before it has done anything. Wrap a function that runs it to its end")

        def call(key, /, **input):
            attempt, report = ask(key, dict(rule, action=action, input=input))
            if not attempt["send"]:
                return attempt
            try:
                result = function(attempt, **input)
            except Exception as error:
                return report(error=error)
            if inspect.isawaitable(result):
                # Something else has wrapped an `async def`. It has not run, though a task may have begun.
                error = TypeError("The function returned an awaitable. Put @once on an `async def` that awaits it")
                report(error=error)
                raise error
            return report(result=result)

        async def call_async(key, /, **input):
            attempt, report = await asyncio.to_thread(ask, key, dict(rule, action=action, input=input))
            if not attempt["send"]:
                return attempt
            try:
                ending = {"result": await function(attempt, **input)}
            except asyncio.CancelledError:
                await asyncio.to_thread(report, error=TimeoutError("The call was aborted"))
                raise
            except Exception as error:
                ending = {"error": error}
            return await asyncio.to_thread(report, **ending)

        return functools.wraps(function)(call_async if inspect.iscoroutinefunction(function) else call)

    return decorate
