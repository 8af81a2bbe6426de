"""Certificates for the tests' servers."""

import subprocess


def make_certificate(directory, name, subject="IP:127.0.0.1", authority=None):
    """Returns NAME.crt and NAME.key, which are valid for `subject` alone. The certificate is signed by
    `authority`, another such pair, or else is its own authority."""
    certificate, key = directory / f"{name}.crt", directory / f"{name}.key"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    particulars = ["-addext", f"subjectAltName={subject}", "-out", certificate, "-keyout", key]
    if authority:
        particulars += ["-subj", "/CN=signed", "-CA", authority[0], "-CAkey", authority[1]]
    else:
        particulars += ["-subj", "/CN=test"]
    subprocess.run([*command.split(), *particulars], check=True, capture_output=True)
    return certificate, key
