"""The words by which people and programs name a secret, and the words that only talk about one."""

import re

PASSWORDS = (
    r"pass[ -]?(?:words?|phrases?|codes?|keys?)|passw(?:or)?d|pasword|pswd|pwd|pw"
    r"|(?:seed|recovery|secret|backup|mnemonic)[ _-]?(?:phrase|words)|(?:wi-?fi|wlan|wpa2?|network)[ _-]?(?:key|pass)"
    r"|(?:secret|security) answer"
    r"|passwort|kennwort|mot de passe|mdp|contraseña|senha|wachtwoord|lösenord|passord|adgangskode|salasana|parool"
    r"|hasło|heslo|jelszó|şifrem?|пароль|密码|密碼|パスワード|비밀번호"
)
CODES = (
    r"pin(?:[ _-]?(?:code|number))?|puk|cv[vc]2?|t?otp|2fa(?![0-9a-f]{2})|mfa|combination|combo|暗証番号|пин(?:-код)?"
    r"|(?:security|verification|access|backup|recovery|one[ -]time|auth\w{0,10}|login|unlock|lock|lockbox|door|gate"
    r"|alarm|safe|garage|entry|keypad|sms|wi-?fi)[ _-]?codes?"
    r"|(?:(?<=the )|(?<=my )|(?<=our )|(?<=your ))code(?=(?: to get in)?(?: is| was|:) \d{4})"
    r"|code(?= (?:for|to|on|of) (?:\w{1,20} ){1,3}?(?:door|gate|alarm|safe|lock|lockbox|garage|keypad|phone)\b)"
)
KEYS = (
    r"(?:api|access|secret|private|licen[cs]e|product|activation|encryption|signing|master|account|app|ssh|recovery"
    r"|subscription)[ _-]?keys?|(?:api|access|auth|bearer|refresh|session|bot|oauth)[ _-]?tokens?"
    r"|(?:client|app|api|jwt|webhook|shared|signing)[ _-]?secret|credentials?|creds"
)
# These have everyday meanings too.
AMBIGUOUS = r"key|token|secret|pass|login|log(?:ged)? ?in(?= with| using| as)|sign in(?= with| using| as)|clave"
# What an ordinary identifier is called. One may have a card's check digit by chance, or be as random as a key.
_NUMBERED = (
    r"order|invoice|tracking|parcel|shipment|booking|reservation|reference|ticket|serial|policy|customer|account"
    r"|member(?:ship)?|transaction|bestell(?:ung)?|auftrags?|rechnungs?|sendungs?|kunden|commande|pedido|заказа?"
)
_IDENTIFIERS = r"imei|(?:library|loyalty|membership|sim|insurance) card|boarding pass|(?:issue|project) key|u?u?id"
_NUMBER = r"[ _-]?(?:number|nummer|no|nr|id|#)"
# "The card for the order is …" names a card, so a bare "order" counts only directly before its number.
_IDENTIFIER = re.compile(
    rf"(?i)(?:\b(?:{_NUMBERED}){_NUMBER}|(?:\b|_)(?:{_IDENTIFIERS})(?:{_NUMBER})?|(?-i:(?<=[a-z])Id))"
    rf"""(?: (?:is|was|ist|lautet))?[ .:=#"'`]{{0,5}}$|\b(?:{_NUMBERED}) $"""
)

LINKS = frozenset(
    """
    is was are were be to as now becomes became reads remains equals its it's it’s ist lautet est es é è är er jest
    je это 是 为 は
    """.split()  # noqa: SIM905
)
# They may stand between a link and the secret.
FILLERS = frozenset(
    """
    now still just simply currently actually literally always usually probably only set changed reset to be been
    something like the word phrase following this it's it’s is um uh jetzt maintenant ahora
    """.split()  # noqa: SIM905
)
FUNCTION_WORDS = frozenset(
    """
    a an the my your his her our their its this that these those it i you he she we they me him them us one some any
    no not never none nothing something anything everything what whatever which who where when why how whether if
    and or but so because since as than then though although while until unless in on at to for from with without by
    of about under over behind inside near into through after before up down out off is are was were be been being
    am do does did has have had will would can could should may might must too very really quite pretty rather super
    way much more most less also again last next anymore yet already here there now today yesterday tomorrow please
    thanks btw lol ok okay either both all each every same other another such just only still even at least like
    kind sort i'm i’m it's it’s that's that’s don't don’t isn't isn’t somewhere anywhere below above nicht zu sehr
    ein eine der die das und im falsch trop pas le la les un une et dans muy el y en não не и в
    """.split()  # noqa: SIM905
)
# One of these follows the label when a clause says which password is meant: "the password that Tom gave me is …".
QUALIFIERS = frozenset("for of on at in to that which i we you he she they here now will should has".split())  # noqa: SIM905
CONJUNCTIONS = frozenset("and or but so because since if when while though although until unless not".split())  # noqa: SIM905
# What is said of a password, as opposed to what it is.
DESCRIPTIONS = frozenset(
    """
    wrong right correct incorrect invalid valid weak strong weaker stronger long short longer shorter secure
    insecure safe unsafe easy hard easier harder simple complex difficult impossible good bad better best worse fine
    great terrible awful horrible stupid silly dumb old new different identical similar unique random empty blank
    null nil true false unknown known private secret confidential public important necessary mandatory optional
    essential sensitive case-sensitive temporary permanent gone lost forgotten stolen broken written hidden kept
    sent set reset given shown taken made done due ready available visible obvious common enough useless vulnerable
    memorable guessable wonky worth overdue missing working failing expiring changing nothing key crucial vital part
    dead string str text int undefined case characters letters digits numbers symbols words chars
    """.split()  # noqa: SIM905
)
DESCRIBING_ENDING = re.compile(r"[a-z]{3,}(?:ed|[acdelnrst]ly|ous|[ai]ble|less)")
# After a label, these make it the name of another thing: a password manager, a token limit.
COMPOUND_HEADS = frozenset(
    """
    manager managers policy policies reset resets hint field length strength rule rules requirement requirements
    page form screen prompt box link email file protection protected recovery change expiry expiration rotation hash
    hashing security sharing generator vault limit count usage budget price name id type url endpoint path size
    management storage account
    """.split()  # noqa: SIM905
)


def is_called_an_identifier(text: str, start: int) -> bool:
    """Whether the words before `start` say that what stands there is an order number, an account id or the like."""
    return _IDENTIFIER.search(text, max(0, start - 60), start) is not None
