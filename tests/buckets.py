"""What a writer would leave in the bucket of the `s3` fixture, if it were killed at each of its requests."""

import json
import subprocess
import uuid
from contextlib import contextmanager
from functools import cache
from unittest.mock import patch

import dask
import fsspec
from moto.core import DEFAULT_ACCOUNT_ID
from moto.s3.models import s3_backends


def backend():
    return s3_backends[DEFAULT_ACCOUNT_ID]["aws"]


def stored_objects():
    """Give all that the bucket holds, by key, without a request."""
    objects = backend().get_bucket("bucket").keys
    return {key: objects[key].value for key in list(objects)}


def put_objects(objects):
    for key, data in objects.items():
        backend().put_object("bucket", key, data)


def states_during(s3, write):
    """Run `write`, and give each state that the bucket passes through. A kill leaves one of them."""
    states = [stored_objects()]

    def note(request=None):
        state = stored_objects()
        if state != states[-1]:
            states.append(state)

    with before_each_request(s3, note):
        write()
    note()
    return states


@contextmanager
def before_each_request(s3, look):
    """Have requests made one at a time, and show each to `look`. If that gives True, the request fails."""
    one_task = dask.config.set(scheduler="synchronous")
    one_request = patch("daskproto.files.concurrency.MOST_REQUESTS", 1)
    with one_task, one_request, patch.object(s3, "throttle", look):
        yield


@cache
def ended_pid():
    with subprocess.Popen(["true"]) as process:
        return process.pid


@contextmanager
def left_by_a_kill(state):
    """Give an address in memory that holds a bucket's state. Its locks name a process that has ended."""
    memory = fsspec.filesystem("memory")
    address = f"memory://{uuid.uuid4().hex}"
    for key, data in state.items():
        if "/lock-" in key:
            record = json.loads(data)
            record["owner"]["pid"] = ended_pid()
            data = json.dumps(record).encode()
        memory.pipe_file(f"{address}/{key}", data)
    try:
        yield address
    finally:
        if memory.exists(address):
            memory.rm(address, recursive=True)


def keys_under(address):
    fs, root = fsspec.core.url_to_fs(address)
    return sorted(path.removeprefix(f"{root}/") for path in fs.find(root))
