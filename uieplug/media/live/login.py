"""Answering a server's challenge, in HTTP or RTSP (RFC 7616 and 7617).

urllib's own handlers know neither RTSP, nor SHA-256, nor a password beyond ASCII.
"""

import base64
import hashlib
import re
import secrets

from uieplug.media.live.addresses import Address, Denied

HASHES = {"MD5": hashlib.md5, "SHA-256": hashlib.sha256}
# Cameras lock an address out at its fifth wrong login in a row.
SECONDS_AFTER_REFUSALS = 5, 30, 120


class Refusals:
    """A login that has never worked is wrong. One that has may fail while a camera restarts."""

    def __init__(self, address: Address) -> None:
        self._address, self._pauses = address, iter(list[int]())

    def forget(self) -> None:
        """The login has worked."""
        self._pauses = iter(SECONDS_AFTER_REFUSALS)

    def pause(self) -> float:
        """After a refusal: the seconds to wait. Raises Denied if it is not to be tried again."""
        if (seconds := next(self._pauses, None)) is None:
            raise Denied(self._address) from None
        return seconds


def authorization(login: tuple[str, str], verb: str, uri: str, challenges: list[str]) -> str | None:
    """By Digest where that is offered, since Basic shows the password to the network."""
    for challenge in challenges:
        pairs = re.findall(r'(\w+) *= *(?:"([^"\r\n]*)"|([^\s,]*))', challenge)
        fields = {name.lower(): quoted or plain for name, quoted, plain in pairs}
        if re.match("(?i)digest ", challenge) and fields.get("algorithm", "MD5").upper() in HASHES:
            return _digest(login, verb, uri, fields)
    if any(re.match("(?i)basic", challenge) for challenge in challenges):
        return "Basic " + base64.b64encode(":".join(login).encode()).decode()
    return None


def _digest(login: tuple[str, str], verb: str, uri: str, fields: dict[str, str]) -> str:
    def digest(*parts: str) -> str:
        return HASHES[algorithm](":".join(parts).encode()).hexdigest()

    algorithm = fields.get("algorithm", "MD5").upper()
    (user, password), realm, nonce = login, fields.get("realm", ""), fields.get("nonce", "")
    quoted = {"username": user, "realm": realm, "nonce": nonce, "uri": uri}
    quoted |= {"opaque": fields["opaque"]} if "opaque" in fields else {}
    plain = [f"algorithm={algorithm}"] if "algorithm" in fields else []
    salt = [nonce]
    if "qop" in fields:
        quoted["cnonce"] = secrets.token_hex(8)
        salt += "00000001", quoted["cnonce"], "auth"
        plain += "qop=auth", "nc=00000001"
    quoted["response"] = digest(digest(user, realm, password), *salt, digest(verb, uri))
    return "Digest " + ", ".join([*(f'{name}="{text}"' for name, text in quoted.items()), *plain])
