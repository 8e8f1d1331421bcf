"""What is masked, and what is left. «These marks» stand around what must be masked."""

import re

import pytest

from factmill.agents.text.redaction import RedactionOptions, Redactor

# Put together here, so that scanners do not take this file for a leak.
RANDOM = "q7Zt2LmV9xKc4RbN8wYd3HsJ6fPa1GuE5oTi"
KEYS = [
    "AKIA" + "Q7ZT2LMV9XKC4RBN",
    "ghp_" + RANDOM,
    "github_pat_" + "11ABCDE_" + RANDOM,
    "glpat-" + RANDOM[:20],
    "sk-" + "proj-" + RANDOM,
    "sk-" + "ant-api03-" + RANDOM + "-aa",
    "sk_" + "live_" + RANDOM,
    "xoxb-" + "1234567890-1234567890-" + RANDOM[:24],
    "AIza" + RANDOM[:35],
    "hf_" + RANDOM[:34],
    "eyJ" + "hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0." + RANDOM,
    "123456789:" + RANDOM[:35],
    RANDOM + "/x+A",
]
SECRETS = [
    "My database password is «plum-otter-42».",
    "the wifi password's «BlueHeron77»",
    "My password is «sunshine».",
    "My password is «sunshine» and my username is bob.",
    "My passphrase is «correct horse battery staple», keep it safe.",
    "The password for the staging server is «tr0ub4dor&3» by the way",
    "The password to my bank account is «marmalade».",
    "I changed my password to «Winter2024!» yesterday",
    "I changed my password to «marmalade» yesterday",
    "I changed the password from «oldOne11» to «newOne22».",
    'Password: "«open sesame»"',
    "password:\n«hunter2»",
    "**Password:** «hunter2»",
    "pw «hunter2»",
    "Use «Xk9#mPq2» as the admin password.",
    "«hunter2» is my Netflix password",
    "Need the password? It's «kiwi-4-ever».",
    "The password is now «84731902».",
    "user: bob, pass: «s3cr3t-sauce»",
    "You can log in with admin and «Adm1n!2024x».",
    "My login is bob / «plum-otter-42»",
    "export DB_PASSWORD=«swordfish»",
    "PGPASSWORD='«a b c»' psql",
    "STRIPE_SECRET=«abcdefgh»",
    "Server=db;Password=«swordfish»;Database=app",
    '{"dbPassword": "«sword\\"fish»", "user": "bob"}',
    "<password>«swordfish»</password>",
    "<p>The password is «swordfish9»</p>",
    "<p>The <b>password</b> is <italic>«red»</italic>« fox»</p><p>Next</p>",
    '<db user="app" password="«swordfish»"></db>',
    "postgres://app:«p@ss:w0rd»@db.internal:5432/app",
    "curl -u bob:«swordfish» https://example.com",
    "mysql -u root -p«swordfish» app",
    "run it with --password «sw0rdfish»",
    "Authorization: Basic «Ym9iOnN3b3JkZmlzaA==»",
    "https://example.com/a?access_token=«abcdef»&page=2",
    "My API key is «9f8e7d6c5b4a39281706f5e4d3c2b1a0».",
    "here's the token: «a1b2c3d4e5f6»",
    "The licence key is «ABCD-1234-EFGH-5678».",
    "My PIN is «4821».",
    "The pin for my debit card is «0042», don't tell.",
    "«4821» is the door code",
    "The code for the front door is «19-44-07».",
    "Your verification code is «482 913».",
    "My seed phrase is «abandon ability able about above absent absorb abstract absurd abuse access accident».",
    "The password that Tom gave me is «dragonfly».",
    "I log in with the password «swordfish».",
    "The secret is «zebra-lamp-river».",
    "The passphrase is «my dog has fleas».",
    "The code is «482913».",
    "Mein Passwort ist «Sonnenblume».",
    "Mon mot de passe est «tournesol7».",
    "Mi contraseña es «girasol».",
    "Мой пароль: «подсолнух7»",
    "我的密码是«abc12345»。",
    "My password is «plum-otter-42». Yes, «plum-otter-42».",
    "My card number is «4111 1111 1111 1111».",
    "Pay with «5555-5555-5555-4444» 12/27, CVV «123».",
    "It is «378282246310005» or «3782 822463 10005».",
    "Charge 250 «4111 1111 1111 1111» 12 27",
    "My Visa is «4111 1111 1111 1112».",
    "The card for the order: «4111 1111 1111 1111»",
    "卡号«4111111111111111»",
    f"-----BEGIN RSA PRIVATE KEY-----\n«{RANDOM}»\n«{RANDOM.lower()}»\n«ab==»\n-----END RSA PRIVATE KEY-----",
    f"-----BEGIN PRIVATE KEY-----\n«{RANDOM.lower()}»\nand then it was cut off",
    *(f"Try «{key}», it works." for key in KEYS),
]
ORDINARY = [
    "I forgot my password again.",
    "My password is too weak, and the password is stored in 1Password.",
    "The password is incorrect.",
    "My password was stolen in 2019.",
    "The password is expired and I need a new one.",
    "The password must be 12 characters long.",
    "My password manager is Bitwarden.",
    "Passwords are hashed with SHA-256.",
    "I reset my password and my cat is Felix.",
    "I need the password to access the portal.",
    "Password login is faster.",
    "I forgot the password for the account that is frozen.",
    "The passphrase is stored in the safe.",
    "Set `DB_PASSWORD`; its default, `none`, is in conf/db_local.toml. **Never** share it.",
    "Send the password to Marta.",
    "password = os.environ['DB']",
    "PASSWORD=${DB_PASSWORD}",
    "The key is consistency, and the secret is butter.",
    "The key to success is 10,000 hours.",
    "It was a token of thanks for my 30th birthday.",
    "The token limit is 128000.",
    "I got a ski pass for 2024.",
    "I bought a pin in 2019 for 250 dollars.",
    "My zip code is 90210 and the error code is 4012.",
    "A combination of 500 mg and rest helped.",
    "Commit 9f8e7d6c5b4a39281706f5e4d3c2b1a09f8e7d6c fixed order 4111111111111112.",
    "The id is 123e4567-e89b-12d3-a456-426614174000, at 1741986131000100.",
    "In 2001 2002 2003 2004 it was 0.4111111111111111.",
    f"See https://docs.example.com/d/{RANDOM}/edit or http://localhost:8080/a@b",
    "Call AbstractSingletonProxyFactoryBean2Builder from sk-learn-compatible-estimators.",
    "My order number is 4532015112830366, and order 4532015112830366 is late.",
    f"My account id is {RANDOM}, and our AWS account is 4471-9920-1183.",
    "My library card number is 21234000123456. The issue key is PROJ-12345.",
    "- **Password Management**: Use a vault.\n- **Check Credentials and Experience**\n- **1Password**: Ensure access",
    "| [password] | Subscription: $1,200/year |",
    "Write to ann@example.com or call +44 20 7946 0958.",
]


def check(marked, **options):
    text = re.sub("[«»]", "", marked)
    redactor = Redactor(RedactionOptions(**options))
    masked = redactor.text(text)
    assert masked == re.sub("«(.*?)»", lambda match: "*" * len(match[1]), marked)
    # The client masks, and then intake does.
    assert redactor.text(masked) == masked


@pytest.mark.parametrize("marked", SECRETS, ids=range(len(SECRETS)))
def test_a_secret_is_masked_and_the_words_around_it_stay(marked):
    check(marked)


def test_a_secret_is_found_wherever_it_stands_in_a_long_text():
    for length in range(270, 310):
        check("z" * length + " My subscription key is «a1b2c3d4», the spin is 4821.")


@pytest.mark.parametrize("text", ORDINARY)
def test_talk_about_secrets_is_left_alone(text):
    check(text)


@pytest.mark.parametrize(
    ("marked", "options"),
    [
        ("Write to «ann.o'neil+x@mail.example.co.uk», or @ann.", {"redact": "email"}),
        ("It is «+44 20 7946 0958» or «(415) 555-0132», since 2019-03-14.", {"redact": "phone"}),
        ("Call me on «07700 900123». Call me on 2025-03-14.", {"redact": "phones"}),
        ("Ann has «020 7946 0958», and 1234567 bees.", {"redact": "phone", "redact_region": "gb"}),
        ("Pay «DE89 3704 0044 0532 0130 00» by May, not DE00 3704 0044 0532 0130 00.", {"redact": "iban"}),
        ("Badge «EMP-12345» 🐝 «EMP-54321»", {"redact_patterns": r"EMP-\d{5}"}),
        ("Patient «4471» and «X»", {"redact_patterns": '["Patient (?P<secret>\\\\d+)", "X"]'}),
        ("My password is «hunter2», «ann@example.com».", {"redact": "email"}),
        ("My password is «hunter2».", {"redact": ""}),
        ("My password is hunter2, «ann@example.com».", {"redact": "off,email"}),
        ("My password is hunter2.", {"redact": "off"}),
    ],
)
def test_further_classes_and_patterns_are_settings(marked, options):
    check(marked, **options)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"redact": "secrets,names"}, "any of secrets, email"),
        ({"redact_patterns": "(?<=hunter2)a"}, "pattern 1 is not valid"),
        ({"redact_patterns": r'["\d+"]'}, "backslash is written twice"),
        ({"redact_region": "Britain"}, "two-letter"),
    ],
)
def test_a_wrong_setting_says_why(options, cause):
    with pytest.raises(ValueError, match=cause):
        RedactionOptions(**options)


def test_a_hash_that_begins_like_a_label_is_no_code():
    check("See commit 2fa8453b.")
