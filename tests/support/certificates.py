"""A certificate authority for one test run, on the openssl command."""

import subprocess

NEW_KEY = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]


def openssl(*args, stdin=b""):
    return subprocess.run(["openssl", *args], input=stdin, capture_output=True, check=True).stdout


class Authority:
    def __init__(self, folder):
        folder.mkdir()
        self.folder = folder
        self.certificate, self._key = self._make("authority", "-nodes")

    def issue(self, name, host="IP:127.0.0.1", password=None):
        """The files of a new certificate and of its key."""
        return self._make(
            name,
            *("-CA", self.certificate, "-CAkey", self._key),
            *("-addext", f"subjectAltName={host}", "-addext", "basicConstraints=CA:FALSE"),
            *(["-passout", f"pass:{password}"] if password else ["-nodes"]),
        )

    def _make(self, name, *args):
        certificate, key = self.folder / f"{name}.pem", self.folder / f"{name}.key"
        openssl("req", "-x509", *NEW_KEY, "-subj", f"/CN={name}", "-out", certificate, "-keyout", key, *args)
        return certificate, key
