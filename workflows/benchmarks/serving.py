"""Serving a stand-in for S3 on loopback."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def serving_s3(application: Callable[[dict[str, Any], Any], list[bytes]]) -> Iterator[dict[str, str]]:
    """Run a web application that answers as S3 does, and give the storage options that lead to it."""
    from werkzeug.serving import make_server

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, application, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield {"key": "dummy", "secret": "dummy", "endpoint_url": f"http://127.0.0.1:{server.port}"}
    finally:
        server.shutdown()
