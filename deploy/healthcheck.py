"""Exits with 0 if the server in this container is ready."""

import os
import ssl
import sys
from http import HTTPStatus
from http.client import HTTPConnection, HTTPSConnection

port = int(os.environ.get("BUTFOR_PORT") or 4318)
if os.environ.get("BUTFOR_TLS_CERT"):
    unverified = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # the certificate does not name loopback
    unverified.check_hostname, unverified.verify_mode = False, ssl.CERT_NONE
    connection = HTTPSConnection("127.0.0.1", port, timeout=8, context=unverified)
else:
    connection = HTTPConnection("127.0.0.1", port, timeout=8)
try:
    connection.request("GET", "/healthz")
    reply = connection.getresponse()
except OSError as error:
    sys.exit(str(error))
print(reply.read().decode())
sys.exit(reply.status != HTTPStatus.OK)
