"""An OAuth 2 issuer on loopback: it grants signed tokens to one client, for its secret."""

import json
import ssl
import subprocess
import time
from base64 import b64encode, urlsafe_b64encode
from pathlib import Path
from urllib.parse import parse_qs

from .certificates import Identity
from .receiver import Answer, Receiver, Request

NAME = "test-issuer"
AUDIENCE = "kafka"
KEY_ID = "only"
EXPONENT = 65537  # of every RSA key that openssl makes by default


def _base64(data: bytes) -> str:
    return urlsafe_b64encode(data).decode().rstrip("=")


def _openssl(*arguments: str | Path, given: bytes = b"") -> bytes:
    return subprocess.run(["openssl", *arguments], input=given, capture_output=True, check=True).stdout


class SigningKey:
    """An RSA key. A broker that is given `public` as its JWKS trusts the tokens that it signs."""

    def __init__(self, directory: Path) -> None:
        self._private = directory / "signing.key"
        self.public = directory / "jwks.json"
        _openssl("genrsa", "-out", self._private, "2048")
        modulus = _openssl("rsa", "-in", self._private, "-noout", "-modulus").decode().partition("=")[2]
        numbers = {"n": _base64(bytes.fromhex(modulus)), "e": _base64(EXPONENT.to_bytes(3))}
        key = {"kty": "RSA", "use": "sig", "alg": "RS256", "kid": KEY_ID, **numbers}
        self.public.write_text(json.dumps({"keys": [key]}))

    def token(self, subject: str, expiry: int) -> str:
        header = {"alg": "RS256", "typ": "JWT", "kid": KEY_ID}
        claims = {"iss": NAME, "aud": AUDIENCE, "sub": subject, "iat": int(time.time()), "exp": expiry}
        signed = ".".join(_base64(json.dumps(part).encode()) for part in (header, claims))
        signature = _openssl("dgst", "-sha256", "-sign", self._private, given=signed.encode())
        return f"{signed}.{_base64(signature)}"

    def broker_properties(self, listener: str) -> dict[str, object]:
        """Has the listener validate tokens, and end a connection whose token has expired."""
        prefix = f"listener.name.{listener.lower()}.oauthbearer"
        package = "org.apache.kafka.common.security.oauthbearer"
        return {
            f"{prefix}.sasl.jaas.config": f"{package}.OAuthBearerLoginModule required;",
            f"{prefix}.sasl.server.callback.handler.class": f"{package}.OAuthBearerValidatorCallbackHandler",
            f"{prefix}.connections.max.reauth.ms": 3_600_000,
            # Kafka 4.1.1's default validator accepts any signature.
            "sasl.oauthbearer.jwt.validator.class": f"{package}.BrokerJwtValidator",
            "sasl.oauthbearer.jwks.endpoint.url": self.public.as_uri(),
            "sasl.oauthbearer.expected.issuer": NAME,
            "sasl.oauthbearer.expected.audience": AUDIENCE,
            "sasl.oauthbearer.clock.skew.seconds": 0,
        }

    def java_options(self) -> list[str]:
        """Kafka 4 reads keys only from a URL that its JVM was told to allow."""
        return [f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={self.public.as_uri()}"]


class Issuer(Receiver):
    """Serves the client credentials grant at `url`, over TLS. `key` and `lifetime` may be changed."""

    def __init__(self, key: SigningKey, identity: Identity, client: str, secret: str, lifetime: int) -> None:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(identity.certificate, identity.key)
        super().__init__(tls=tls)
        self.key = key
        self.lifetime = lifetime
        self.granted: dict[str, int] = {}  # each token, with the time at which it expires
        self._client = client
        self._authorization = f"Basic {b64encode(f'{client}:{secret}'.encode()).decode()}"
        self.answer = self._grant

    def _grant(self, request: Request) -> Answer:
        def answer(status: int, **members: object) -> Answer:
            return Answer(status, json.dumps(members).encode(), {"Content-Type": "application/json"})

        if request.headers.get("authorization") != self._authorization:
            return answer(401, error="invalid_client")
        if parse_qs(request.body.decode()).get("grant_type") != ["client_credentials"]:
            return answer(400, error="unsupported_grant_type")
        expiry = int(time.time()) + self.lifetime
        token = self.key.token(self._client, expiry)
        self.granted[token] = expiry
        return answer(200, access_token=token, token_type="Bearer", expires_in=self.lifetime)
