"""A front that demands a login, as a secured Gravitino, REST catalog or NameNode would."""

import base64
import ctypes
import json
import os
import secrets
import ssl
from urllib.parse import parse_qsl

from support.common import setting
from support.store import Message, Proxy

PASSWORD = "pässword: marker"
CREDENTIAL = "ann:secret&marker"


class _Buffer(ctypes.Structure):
    _fields_ = (("length", ctypes.c_size_t), ("value", ctypes.c_char_p))


def accept_ticket(token: bytes) -> str | None:
    """The client's principal, if MIT's library accepts its token, which it does only once."""
    folder = setting("KDC_FOLDER")
    os.environ["KRB5_CONFIG"] = f"{folder}/krb5.conf"
    os.environ["KRB5_KTNAME"] = f"{folder}/services.keytab"
    os.environ["KRB5RCACHEDIR"] = folder
    gss = ctypes.PyDLL("libgssapi_krb5.so.2")
    minor, context, name, text = ctypes.c_uint(), ctypes.c_void_p(), ctypes.c_void_p(), _Buffer()
    status, given, at = ctypes.byref(minor), _Buffer(len(token), token), ctypes.byref
    arguments = (at(context), None, at(given), None, at(name), None, at(_Buffer()), *[None] * 3)
    if gss.gss_accept_sec_context(status, *arguments) != 0:
        return None
    gss.gss_display_name(status, name, at(text), None)
    return text.value[: text.length].decode()


class Gate(Proxy):
    """Lets ann in by password, bearer token or Kerberos, and issues tokens at /token."""

    def __init__(self, target: str, tls: bool = False) -> None:
        self.tls = tls
        self.tokens: set[str] = set()
        self.token_seconds = 3600
        self.admitted: list[str] = []  # the scheme of each request that was let in
        super().__init__(target)
        self.answer = self._guard
        if tls:
            self.url = f"https://{self.address}"

    def server_activate(self) -> None:
        super().server_activate()
        if self.tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(setting("TLS_CERT_FILE"), setting("TLS_KEY_FILE"))
            self.socket = context.wrap_socket(self.socket, server_side=True)

    def _guard(self, request: Message) -> Message:
        if request.line == "POST /token":
            return self._grant(dict(parse_qsl(request.body.decode())))
        scheme, _, token = request.headers.pop("authorization", "").partition(" ")
        if not self._is_ann(scheme, token):
            body = {"code": 1011, "type": "UnauthorizedException", "message": f"refused {token}"}
            return Message("401", json.dumps(body).encode())
        self.admitted.append(scheme)
        request.headers["authorization"] = f"Basic {base64.b64encode(b'ann:').decode()}"
        return self.forward(request)

    def _is_ann(self, scheme: str, token: str) -> bool:
        if scheme == "Basic":
            return base64.b64decode(token).decode() == f"ann:{PASSWORD}"
        if scheme == "Negotiate":
            return (accept_ticket(base64.b64decode(token)) or "").startswith("ann@")
        return scheme == "Bearer" and token in self.tokens

    def _grant(self, form: dict[str, str]) -> Message:
        given = f"{form.get('client_id')}:{form.get('client_secret')}"
        if (form["grant_type"], given, form.get("scope")) != (
            "client_credentials",
            CREDENTIAL,
            "a b",
        ):
            refusal = {"error": "invalid_client", "error_description": f"not {given}"}
            return Message("400", json.dumps(refusal).encode())
        token = secrets.token_hex()
        self.tokens.add(token)
        reply = {"access_token": token, "token_type": "bearer", "expires_in": self.token_seconds}
        return Message("200", json.dumps(reply).encode())
