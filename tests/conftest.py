import threading
from types import SimpleNamespace

import pandas as pd
import pytest

from tests.tables import PENGUINS


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def penguins():
    return pd.read_csv(PENGUINS, keep_default_na=False, na_values={name: ["NA"] for name in MEASURES})


MEASURES = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]


@pytest.fixture
def s3():
    """An S3 server on loopback, with one bucket. It throttles what `throttle` picks, and counts `sent`."""
    import s3fs
    from moto.backends import get_backend
    from moto.server import create_backend_app
    from werkzeug.serving import make_server

    backend, s3 = create_backend_app("s3"), SimpleNamespace(throttle=lambda request: False, sent=[])

    def serve(request, respond):
        if not s3.throttle(request):
            body = b"".join(backend(request, respond))
            s3.sent.append(len(body))
            return [body]
        respond("503 Slow Down", [("Content-Type", "application/xml")])
        body = b"<Error><Code>SlowDown</Code><Message>Please reduce your request rate.</Message></Error>"
        return [] if request["REQUEST_METHOD"] == "HEAD" else [body]

    server = make_server("127.0.0.1", 0, serve, threaded=True)
    threading.Thread(target=server.serve_forever).start()
    s3.options = {
        "key": "dummy",
        "secret": "dummy-secret",
        "endpoint_url": f"http://127.0.0.1:{server.port}",
        "client_kwargs": {"region_name": "eu-west-1"},
        "config_kwargs": {"retries": {"max_attempts": 0}},
    }
    try:
        s3.fs = s3fs.S3FileSystem(**s3.options)
        s3.fs.mkdir("bucket")
        yield s3
    finally:
        server.shutdown()
        get_backend("s3").reset()
