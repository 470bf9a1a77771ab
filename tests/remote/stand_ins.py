"""HTTP servers on loopback that stand in for services which a test cannot run."""

import hashlib
import hmac
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from servers import SECRET


class StandIn(ThreadingHTTPServer):
    """Calls `answer(request)`, which gives a status, a body and perhaps headers.

    A request has `command`, `path`, `headers` and `body`. `heard` lists them all. A body that is
    shorter than a Content-Length among the headers breaks the connection.
    """

    request_queue_size = 64

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer, self.heard = answer, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def server_close(self):
        self.shutdown()
        super().server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def respond(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.heard.append(self)
        status, body, *headers = self.server.answer(self)
        with suppress(OSError):
            self.send_response(status)
            self.send_header("Connection", "close")
            for name, value in {"Content-Length": len(body), **dict(*headers)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = respond

    def log_message(self, *_):
        pass


class Files:
    """Keeps what it is sent, and ignores every condition and every range."""

    def __init__(self):
        self.files = {}
        self.lock = threading.RLock()

    def __call__(self, request):
        with self.lock:
            if request.command == "PUT":
                self.files[request.path] = request.body
                return 200, b""
            if request.path not in self.files:
                return 404, b""
            if request.command == "DELETE":
                del self.files[request.path]
                return 204, b""
            return 200, self.files[request.path]


class BazelRemote(Files):
    """Has bazel-remote's paths and methods."""

    def __call__(self, request):
        if not re.fullmatch(r"/(.*/)?ac/[a-f0-9]{64}", request.path):
            return 400, b"resource name must be a SHA256 hash in hex"
        return (405, b"") if request.command == "DELETE" else super().__call__(request)


class Gcs(Files):
    """Heeds only Google's own condition, and only with no header of AWS's beside it."""

    def __init__(self):
        super().__init__()
        self.generations = {}

    def __call__(self, request):
        dialects = {name.lower()[:5] for name in request.headers} & {"x-amz", "x-goo"}
        if len(dialects) != 1 or not is_signed(request):
            return 403, b"<Code>SignatureDoesNotMatch</Code>"
        with self.lock:
            count = self.generations.get(request.path, 0)
            generation = str(count if request.path in self.files else 0)
            if request.headers.get("x-goog-if-generation-match", generation) != generation:
                return 412, b""
            self.generations[request.path] = count + (request.command == "PUT")
            return *super().__call__(request), {"x-goog-generation": generation}


def is_signed(request):
    """Checks a signature of version 4, in the dialect of AWS or of Google."""
    form = r"(\w+)-HMAC-SHA256 Credential=[^/]+/(\S+), SignedHeaders=(\S+), Signature=(\w+)"
    dialect, scope, names, signature = re.fullmatch(form, request.headers["Authorization"]).groups()
    prefix = {"AWS4": "x-amz", "GOOG4": "x-goog"}[dialect]
    headers = "".join(f"{name}:{request.headers[name]}\n" for name in names.split(";"))
    payload = hashlib.sha256(request.body).hexdigest()
    canonical = "\n".join([request.command, request.path, "", headers, names, payload])
    digest = hashlib.sha256(canonical.encode()).hexdigest()
    message = "\n".join(
        [f"{dialect}-HMAC-SHA256", request.headers[f"{prefix}-date"], scope, digest]
    )
    key = (dialect + SECRET).encode()
    for part in [*scope.split("/"), message]:
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex() == signature
