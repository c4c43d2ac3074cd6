"""Apicurio Registry on loopback, and a proxy that adds what it lacks: faults, GUIDs, logins and TLS.

To keep one running while you develop, start `python -m support.registry` in tests/ and export the
FLATMILL_TEST_REGISTRY that it prints. That variable may name any registry with Confluent's API.
"""

import contextlib
import http.client
import json
import os
import signal
import ssl
import subprocess
import tarfile
import tempfile
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, urlsplit

from .broker import LIGHT_JVM
from .cache import cached, maven
from .ports import free_port
from .wait import wait_until

VERSION = "2.6.13.Final"
CONTENT_TYPE = "application/vnd.schemaregistry.v1+json"


def apicurio_jar():
    def fill(folder):
        with tempfile.TemporaryDirectory() as download:
            artifact = f"io.apicurio:apicurio-registry-app:{VERSION}:tar.gz:all"
            maven("dependency:copy", f"-Dartifact={artifact}", f"-DoutputDirectory={download}", cwd=download)
            with tarfile.open(next(Path(download).glob("*.tar.gz"))) as archive:
                archive.extractall(folder)

    return next(cached(f"apicurio-{VERSION}", fill).rglob("*-runner.jar"))


class Registry:
    """A small client for what tests set up and check."""

    def __init__(self, url):
        self.url = url.rstrip("/")

    def send(self, method, path, body=None):
        """The status and the bytes of the reply."""
        url = urlsplit(self.url)
        connect = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        with contextlib.closing(connect(url.netloc, timeout=60)) as connection:
            connection.request(method, url.path + path, body, {"Content-Type": CONTENT_TYPE})
            reply = connection.getresponse()
            return reply.status, reply.read()

    def call(self, method, path, body=None):
        status, reply = self.send(method, path, body and json.dumps(body))
        assert status == 200, f"{method} {path}: {status} {reply}"
        return json.loads(reply)

    def register(self, subject, schema, **more):
        """Returns the schema's id."""
        body = {"schema": schema if isinstance(schema, str) else json.dumps(schema), **more}
        return self.call("POST", f"/subjects/{quote(subject, safe='')}/versions", body)["id"]

    def set_compatibility(self, subject, level):
        self.call("PUT", f"/config/{quote(subject, safe='')}", {"compatibility": level})

    def versions(self, subject):
        return sorted(self.call("GET", f"/subjects/{quote(subject, safe='')}/versions"))

    def latest(self, subject):
        return json.loads(self.call("GET", f"/subjects/{quote(subject, safe='')}/versions/latest")["schema"])

    def schema(self, schema_id):
        return json.loads(self.call("GET", f"/schemas/ids/{schema_id}")["schema"])


@contextlib.contextmanager
def apicurio():
    port = free_port()
    registry = Registry(f"http://127.0.0.1:{port}/apis/ccompat/v7")
    options = ["-Xmx512m", *LIGHT_JVM, "-Dquarkus.http.host=127.0.0.1", f"-Dquarkus.http.port={port}"]
    command = ["java", *options, "-jar", apicurio_jar()]
    with tempfile.TemporaryDirectory(prefix="flatmill-registry-") as folder:
        log_file = Path(folder, "log")
        with open(log_file, "wb") as log:
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=folder)

        def ready():
            if process.poll() is not None:
                raise RuntimeError(f"the registry exited:\n{log_file.read_text()[-4000:]}")
            with contextlib.suppress(OSError):
                return registry.send("GET", "/subjects")[0] == 200

        try:
            wait_until(ready, "the registry to start", timeout=180, interval=0.2)
            # Confluent's default. Apicurio's is NONE.
            registry.call("PUT", "/config", {"compatibility": "BACKWARD"})
            yield registry
        finally:
            process.kill()
            process.wait()


def default_registry():
    """A context manager for the registry at FLATMILL_TEST_REGISTRY, or else for a new one."""
    running = os.environ.get("FLATMILL_TEST_REGISTRY")
    return contextlib.nullcontext(Registry(running)) if running else apicurio()


def self_signed(folder, name):
    """The files of a new certificate for 127.0.0.1 and of its key."""
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    command = ["openssl", "req", "-x509", "-nodes", "-days", "2"]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    names = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command, *names, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    return certificate, key


class Proxy:
    """Stands before a registry, at `url`. As a context manager it stops serving at the end.

    identity   a certificate and its key, to serve TLS
    client_ca  the certificate that clients must show
    required   headers without which a request gets 401
    admits     called with a request's headers; false gives 401 too
    intercept  called with the method and path; a (status, body) that it returns is the reply
    requests   the method and path of each request so far
    """

    def __init__(self, registry, identity=None, client_ca=None):
        self.required = {}
        self.admits = lambda headers: True
        self.intercept = lambda method, path: None
        self.requests = []
        self._registry = registry
        self._guid_routes = {}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.answer = self._answer
        if identity:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*identity)
            if client_ca:
                context.verify_mode = ssl.CERT_REQUIRED
                context.load_verify_locations(client_ca)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if identity else 'http'}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def guid(self, schema_id):
        """The 16 bytes of a new GUID for that schema."""
        guid = uuid.uuid4()
        self._guid_routes[f"/schemas/guids/{guid}"] = f"/schemas/ids/{schema_id}"
        return guid.bytes

    def _answer(self, method, path, headers, body):
        self.requests.append((method, path))
        if not self.admits(headers) or any(
            headers.get(name) != value for name, value in self.required.items()
        ):
            return 401, b'{"error_code":401,"message":"Unauthorized"}'
        return self.intercept(method, path) or self._registry.send(
            method, self._guid_routes.get(path, path), body
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, reply = self.server.answer(self.command, self.path, self.headers, body or None)
        with contextlib.suppress(OSError):  # The client may have given up.
            self.send_response(status)
            self.send_header("Content-Type", CONTENT_TYPE)
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

    do_POST = do_GET

    def log_message(self, *_):
        pass


def main():
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), apicurio() as registry:
        print(f"export FLATMILL_TEST_REGISTRY={registry.url}", flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
