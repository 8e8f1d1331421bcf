"""Keys and tokens that their own shape gives away."""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from itertools import pairwise
from typing import Any

from factmill.agents.text.redaction.patterns import Span, compile_linear
from factmill.agents.text.redaction.vocabulary import is_called_an_identifier

# The detectors of detect-secrets that know a vendor's format. Its others look for assignments in source code.
_VENDORS = {
    "aws": "AWSKeyDetector",
    "discord": "DiscordBotTokenDetector",
    "github_token": "GitHubTokenDetector",
    "gitlab_token": "GitLabTokenDetector",
    "jwt": "JwtTokenDetector",
    "mailchimp": "MailchimpDetector",
    "openai": "OpenAIDetector",
    "pypi_token": "PypiTokenDetector",
    "sendgrid": "SendGridDetector",
    "slack": "SlackDetector",
    "square_oauth": "SquareOAuthDetector",
    "stripe": "StripeDetector",
    "telegram_token": "TelegramBotTokenDetector",
    "twilio": "TwilioKeyDetector",
}
# Formats that it lacks, and looser lengths for keys that were pasted in part.
_OTHER_FORMATS = (
    r"(?:sk|xai|pplx)-[\w-]{16,}",
    r"[sr]k_(?:live|test)_\w{8,}",
    r"(?:gh[pousr]|github_pat|hf|npm|gsk|whsec|shpat|shpss|do[por]_v1|lin_api|ntn|sbp|r8)_\w{16,}",
    r"(?:xox[a-z]|xapp|glpat|GOCSPX|AGE-SECRET-KEY)-[\w-]{10,}",
    r"AIza[\w-]{30,}",
    r"(?:ya29|hvs)\.[\w-]{20,}",
    r"(?:AKCp|dapi)[A-Za-z0-9]{30,}",
    r"https://(?:\w+\.)?discord(?:app)?\.com/api/webhooks/\d+/[\w-]+",
)
_REST_OF_KEY = re.compile(r"(?:[A-Za-z0-9_+=-]|[./](?=[A-Za-z0-9_+=-]))*")
_WORDS_ONLY = re.compile(r"[a-z]{1,15}(?:[_-][a-z]{1,15})*")

# A block that was cut short ends with its last line of base64.
_PRIVATE_KEY = re.compile(
    r"-{4,5} ?BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
    r"(?P<secret>(?:(?:\s|\\[nr])++(?:[A-Z][\w-]{2,20}: [^\n\\]{0,80}+)?+|(?:[A-Za-z0-9+/=]{16,}+)"
    r"|[A-Za-z0-9+/=]++(?=(?:\s|\\[nr]){0,9}+(?:-{4}|=)))++)"
)
_IN_COMMANDS = [
    re.compile(pattern)
    for pattern in (
        r"://[^\s/:@]{0,200}+:(?!\d{1,5}[/?])(?P<secret>[^\s/]{1,200})@[\w\[]",
        r"(?i:\bauthorization\W{1,5}(?:basic|bearer|token|apikey) +)(?P<secret>[\w.~+/=-]{4,}+)",
        r"(?i:\bbearer +)(?=[\w.~+/=-]{0,40}\d)(?P<secret>[\w.~+/=-]{8,}+)",
        r"\bcurl\b[^\n]{0,300}? (?:-u ?|--user[ =])['\"]?[^\s:]{0,100}+:(?P<secret>[^\s'\"]{1,200})",
        r"\b(?:mysql\w{0,10}|mariadb)\b[^\n]{0,300}? -p['\"]?(?P<secret>[^\s'\"]{1,200})",
        r"\b(?:sshpass|docker login|redis-cli)\b(?:(?! -[pa] )[^\n]){0,200}+ -[pa] ['\"]?(?!\d+\s)"
        r"(?P<secret>[^\s'\"]{1,200})",
        r"(?i:[?&](?:sig|signature|x-amz-signature|key|auth)=)(?P<secret>[\w%.~+/=-]{16,}+)",
    )
]
_COMMAND_HINT = re.compile(r"://|[?&]\w|(?i:authorization|bearer)| -[a-z-]")
_LONG_WORD = re.compile(r"(?<![A-Za-z0-9_+/.%=:@-])[A-Za-z0-9_+-][A-Za-z0-9_+/-]{27,}+={0,2}(?!\.[A-Za-z])")
# In random base64 about two neighbours in three differ in kind, and in a long camel-case name under two in five.
_RANDOM_FROM = 0.45


@cache
def _formats() -> Any:
    patterns = list(_OTHER_FORMATS)
    for module, name in _VENDORS.items():
        for known in getattr(import_module(f"detect_secrets.plugins.{module}"), name).denylist:
            if not known.pattern.startswith("aws"):
                # RE2 has no lookahead and no long repeats, and a match is extended to the end of its word anyway.
                patterns.append(re.sub(r",\d{4,}\}", ",}", known.pattern.replace(r"(?!\w)", "")))
    return compile_linear(r"(?:\b|bot)(" + "|".join(patterns) + ")")


def find_keys(text: str) -> Iterator[Span]:
    reached = 0
    for match in _formats().finditer(text):
        start, end = match.span(1)
        if end > reached and not _WORDS_ONLY.fullmatch(text, start, end):
            reached = rest.end() if (rest := _REST_OF_KEY.match(text, end)) else end
            yield start, reached
    for pattern in (_PRIVATE_KEY, *(_IN_COMMANDS if _COMMAND_HINT.search(text) else ())):
        for found in pattern.finditer(text):
            secret = found["secret"]
            yield found.end("secret") - len(secret.lstrip()), found.start("secret") + len(secret.rstrip())


def find_random(text: str) -> Iterator[Span]:
    for word in _LONG_WORD.finditer(text):
        if _is_random(word[0][:200]) and not is_called_an_identifier(text, word.start()):
            yield word.span()


def _is_random(word: str) -> bool:
    """Hexadecimal ids and hashes have one case, and so are left alone."""
    kinds = ["digit" if c.isdigit() else "upper" if c.isupper() else "lower" for c in word if c.isalnum()]
    if len(set(kinds)) < 3 or len(kinds) < 0.85 * len(word) or kinds.count("upper") < 0.15 * len(kinds):
        return False
    return sum(a != b for a, b in pairwise(kinds)) >= _RANDOM_FROM * len(kinds)
