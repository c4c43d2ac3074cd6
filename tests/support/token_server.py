"""An OAuth 2 token endpoint over HTTPS, which signs tokens for one client."""

import base64
import http.server
import json
import ssl
import threading
import time
import urllib.parse

from .certificates import openssl

AUDIENCE = "kafka"


def base64url(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


class Signer:
    """`key_set` is the file by which a broker checks the tokens."""

    def __init__(self, folder):
        self._key = folder / "signer.key"
        openssl("genrsa", "-out", self._key, "2048")
        modulus = openssl("rsa", "-in", self._key, "-noout", "-modulus").decode().partition("=")[2]
        key = {"kty": "RSA", "kid": "only", "e": "AQAB", "n": base64url(bytes.fromhex(modulus))}
        self.key_set = folder / "keys.json"
        self.key_set.write_text(json.dumps({"keys": [key]}))

    def sign(self, claims):
        parts = ({"alg": "RS256", "kid": "only"}, claims)
        text = ".".join(base64url(json.dumps(part).encode()) for part in parts)
        return f"{text}.{base64url(openssl('dgst', '-sha256', '-sign', self._key, stdin=text.encode()))}"


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        form = dict(urllib.parse.parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        login = base64.b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode()
        status, reply = self.server.answer(login, form)
        body = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class TokenServer(http.server.ThreadingHTTPServer):
    """A test may change `lifetime`, `audience`, `secret` and `failure`, which is an HTTP status.

    `tokens` and `scopes` record what it gave.
    """

    def __init__(self, signer, certificate_and_key, client, secret):
        super().__init__(("127.0.0.1", 0), Handler)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(*certificate_and_key)
        self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"https://127.0.0.1:{self.server_port}/token"
        self._signer, self._client, self.secret = signer, client, secret
        self.lifetime, self.audience, self.failure = 3600, AUDIENCE, None
        self.tokens, self.scopes = [], []

    def answer(self, login, form):
        if self.failure:
            return self.failure, {}
        if login != f"{self._client}:{self.secret}" or form["grant_type"] != "client_credentials":
            return 401, {"error": "invalid_client", "error_description": f"{login} is unknown"}
        now = int(time.time())
        claims = {"sub": self._client, "aud": self.audience, "iat": now, "exp": now + 1 + self.lifetime}
        token = self._signer.sign(claims)
        self.tokens.append(token)
        self.scopes.append(form.get("scope"))
        return 200, {"access_token": token, "token_type": "Bearer", "expires_in": self.lifetime}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
