"""An issuer of JWTs on loopback."""

import base64
import json
import time

from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.hashes import SHA256

from testkit.servers import JsonServer

AUDIENCE = "pollhook"


def _encoded(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


class Issuer(JsonServer):
    """Publishes its key as an OpenID provider does, and signs tokens with it."""

    def __init__(self):
        super().__init__(self._describe)
        self.key = rsa.generate_private_key(65537, 2048)

    def _describe(self, request):
        if request.path == "/.well-known/openid-configuration":
            return {"issuer": self.url, "jwks_uri": f"{self.url}/keys"}
        modulus = _encoded(self.key.public_key().public_numbers().n.to_bytes(256))
        return {"keys": [{"kty": "RSA", "alg": "RS256", "kid": "1", "n": modulus, "e": "AQAB"}]}

    def headers(self, key=None, **claims):
        claims = {"iss": self.url, "aud": AUDIENCE, "exp": int(time.time()) + 3600, "sub": "alice", **claims}
        signed = ".".join(_encoded(json.dumps(part).encode()) for part in ({"alg": "RS256", "kid": "1"}, claims))
        signature = (key or self.key).sign(signed.encode(), padding.PKCS1v15(), SHA256())
        return {"Authorization": f"Bearer {signed}.{_encoded(signature)}"}
