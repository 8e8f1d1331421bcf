"""Tokens for SASL's OAUTHBEARER mechanism: from an OAuth endpoint, or signed for Amazon MSK."""

import asyncio
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from urllib.parse import quote_plus

import httpx
from aiokafka.abc import AbstractTokenProvider

from factmill.agents.core import clock
from factmill.schemas import SetupError
from factmill.streams.config.settings import Settings

_REQUEST_SECONDS = 15
_USUAL_LIFETIME_SECONDS = 300
# A token is replaced after this share of its life, so that a connection never starts with one about to expire.
_USED_SHARE = 0.5

# Returns a token and the seconds that it lasts.
_Fetch = Callable[[], tuple[str, float]]


class TokenError(ConnectionError):
    """An OSError, because aiokafka retries those and lets others end its background tasks."""


class TokenProvider(AbstractTokenProvider):  # type: ignore[misc]
    """Shared by all of a process's connections, on any thread."""

    def __init__(self, fetch: _Fetch, extensions: dict[str, str]) -> None:
        self._fetch = fetch
        self._extensions = extensions
        self._token, self._stale_at = "", 0.0
        # aiokafka reports only that it could not connect, so the cause is kept here for the message.
        self.problem: str | None = None

    async def token(self) -> str:
        if clock.unix_time() >= self._stale_at:
            try:
                token, lifetime = await asyncio.to_thread(self._fetch)
            except TokenError as error:
                self.problem = str(error)
                raise
            self._token, self._stale_at, self.problem = token, clock.unix_time() + lifetime * _USED_SHARE, None
        return self._token

    def extensions(self) -> dict[str, str]:
        return self._extensions


def token_provider(settings: Settings) -> TokenProvider:
    extensions = tuple(settings.sasl_extensions.items())
    if settings.sasl_aws_region:
        return _provider(_sign_for_msk, (settings.sasl_aws_region,), extensions)
    if not (settings.sasl_token_url and settings.sasl_username and settings.sasl_password):
        raise SetupError(
            "OAUTHBEARER needs FACTMILL_SASL_TOKEN_URL, with the client's id and secret in FACTMILL_SASL_USERNAME and "
            "FACTMILL_SASL_PASSWORD; or FACTMILL_SASL_AWS_REGION, for Amazon MSK."
        )
    client = (settings.sasl_username, settings.sasl_password.get_secret_value())
    return _provider(_ask_endpoint, (settings.sasl_token_url, client, settings.sasl_scope), extensions)


@cache
def _provider(
    fetch: Callable[..., tuple[str, float]], arguments: tuple[object, ...], extensions: tuple[tuple[str, str], ...]
) -> TokenProvider:
    return TokenProvider(partial(fetch, *arguments), dict(extensions))


def _ask_endpoint(url: str, client: tuple[str, str], scope: str | None) -> tuple[str, float]:
    form = {"grant_type": "client_credentials"} | ({"scope": scope} if scope else {})
    # RFC 6749, 2.3.1: both are form-encoded before they become the Basic login.
    login = quote_plus(client[0]), quote_plus(client[1])
    try:
        response = httpx.post(url, data=form, auth=login, timeout=_REQUEST_SECONDS)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise TokenError(f"FACTMILL_SASL_TOKEN_URL cannot be reached: {type(error).__name__}") from None
    if not response.is_success:
        raise TokenError(f"FACTMILL_SASL_TOKEN_URL answered {response.status_code}")
    try:
        grant = response.json()
        return str(grant["access_token"]), float(grant.get("expires_in", _USUAL_LIFETIME_SECONDS))
    except (ValueError, KeyError, TypeError):
        raise TokenError("FACTMILL_SASL_TOKEN_URL answered without an access_token") from None


def _sign_for_msk(region: str) -> tuple[str, float]:
    try:
        signer = import_module("aws_msk_iam_sasl_signer.MSKAuthTokenProvider")
    except ImportError:
        raise TokenError("signing in with IAM needs `pip install 'factmill[msk]'`") from None
    try:
        token, expires_ms = signer.generate_auth_token(region)
    except Exception as error:
        raise TokenError(f"no AWS credentials could sign a token for {region}: {type(error).__name__}") from None
    return token, expires_ms / 1000 - clock.unix_time()
