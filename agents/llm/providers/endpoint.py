"""HTTP to one model server."""

import asyncio
import ipaddress
import re
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from factmill.agents.llm.errors import LLMError, Misconfigured, TimedOut, Unavailable

if TYPE_CHECKING:
    import httpx

_CONNECT_SECONDS = 30.0
# Providers echo a wrong key in part, as in "sk-ab***yz".
_KEY_LIKE = re.compile(r"\bsk-[\w*.-]{4,}|(?<=Bearer )\S+|(?<=://)[^/\s@]+(?=@)")


def redact(text: str, key: str | None) -> str:
    return _KEY_LIKE.sub("[key]", text.replace(key, "[key]") if key else text)


class Endpoint:
    """Keeps connections open, and follows no redirect: that would take the key elsewhere."""

    def __init__(self, base_url: str, headers: Mapping[str, str], if_unreachable: str) -> None:
        self._if_unreachable = if_unreachable
        self._base = urlsplit(base_url)
        self._headers = {"Content-Type": "application/json", "User-Agent": "factmill", **headers}
        self._transport: httpx.AsyncBaseTransport | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._urls: dict[str, httpx.URL] = {}
        # Safe to show: no user name, password or query.
        self.host = self._base.netloc.rpartition("@")[2]

    @asynccontextmanager
    async def post(self, path: str, body: bytes, timeout_seconds: float) -> AsyncIterator["httpx.Response"]:
        """The limit includes reading the response, so a server that drips bytes cannot outlast it."""
        # Imported on the first call, to keep the command line quick to start.
        import aiohttp
        import httpx

        transport = self._connect()
        if path not in self._urls:
            self._urls[path] = httpx.URL(self._base._replace(path=self._base.path.rstrip("/") + path).geturl())
        timeouts = {"timeout": {"connect": _CONNECT_SECONDS}}
        request = httpx.Request("POST", self._urls[path], headers=self._headers, content=body, extensions=timeouts)
        try:
            async with asyncio.timeout(timeout_seconds):
                response = await transport.handle_async_request(request)
                try:
                    yield response
                finally:
                    await response.aclose()
        except TimeoutError:
            raise TimedOut(f"{self.host} gave no reply within {timeout_seconds:.3g} s") from None
        except (httpx.HTTPError, aiohttp.ClientError, OSError) as error:
            if isinstance(error.__cause__, ssl.SSLCertVerificationError):
                raise Misconfigured(
                    f"The certificate of {self.host} is not trusted. Check FACTMILL_BASE_URL, or set SSL_CERT_FILE."
                ) from None
            if isinstance(cause := error.__cause__ or error, aiohttp.ClientHttpProxyError):
                raise _proxy_refusal(cause.status, self.host) from None
            raise Unavailable(
                f"{self.host} could not be reached ({type(error).__name__})", fix=self._if_unreachable
            ) from None

    async def aclose(self) -> None:
        transport, self._transport = self._transport, None
        if transport and self._loop is asyncio.get_running_loop():
            await transport.aclose()

    def _connect(self) -> "httpx.AsyncBaseTransport":
        loop = asyncio.get_running_loop()
        if self._transport is None or self._loop is not loop:
            import httpx
            from httpx_aiohttp import AiohttpTransport

            try:
                proxy = self._proxy()
                # httpx's own pool is quadratic in its connections.
                self._transport = AiohttpTransport(
                    limits=httpx.Limits(max_connections=None), proxy=httpx.Proxy(proxy) if proxy else None
                )
            except (ValueError, OSError, httpx.InvalidURL) as error:
                raise Misconfigured(
                    f"The connection cannot be set up ({type(error).__name__}). Check HTTPS_PROXY and SSL_CERT_FILE."
                ) from None
            self._loop = loop
        return self._transport

    def _proxy(self) -> str | None:
        from urllib.request import getproxies, proxy_bypass

        if _is_loopback(self._base.hostname or "") or proxy_bypass(self.host):
            return None
        proxies = getproxies()
        proxy = proxies.get(self._base.scheme) or proxies.get("all")
        return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _proxy_refusal(status: int, host: str) -> LLMError:
    message = f"the proxy answered {status} when asked to connect to {host}"
    if status == 407:
        return Misconfigured(message, fix="Check the proxy's user name and password in HTTPS_PROXY.")
    if status == 403:
        return Misconfigured(message, fix="Have the proxy allow that host, or name the host in NO_PROXY.")
    return Unavailable(message)


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified
