import base64

import pytest

HEAD = "From: Ines Roth <Ines@example.com>\nDate: Fri, 14 Mar 2025 09:30:00 +0100\nSubject: Bees\n"
HTML = "Content-Type: text/html; charset=utf-8\n\n"
MINE = "I moved to Zürich."


@pytest.mark.parametrize(
    "rest",
    [
        f"\n{MINE}\n\nOn Thu, 13 Mar 2025, Olaf wrote:\n> I live in Lyon.\n",
        f"\nOn Thu, 13 Mar 2025 at 10:00, Olaf Berg <\nolaf@example.com> wrote:\n\n> Where?\n\n{MINE}\n\n> Bye\n",
        f"\n{MINE}\n\nDne 13. 3. 2025 v 10:00 Olaf napsal(a):\n> I live in Lyon.\n",
        f"\n{MINE}\n\nFrom: Olaf <olaf@example.com>\nSent: Thursday\nTo: Ines\nSubject: Bees\n\nI live in Lyon.\n",
        f"\n{MINE}\n\n-----Original Message-----\nFrom: Olaf\n\nI live in Lyon.\n",
        f"\n{MINE}\n\n---------- Forwarded message ---------\nFrom: Olaf\n\nI live in Lyon.\n",
        f"\n{MINE}\n-- \nInes Roth, beekeeper\n",
        "Content-Type: text/plain; charset=iso-8859-1\nContent-Transfer-Encoding: quoted-printable\n\n"
        "I moved to Z=FCr=\nich.",
        "Content-Type: text/plain; charset=utf-8; format=flowed\n\nI moved to \nZürich.\n",
        f"Content-Transfer-Encoding: base64\n\n{base64.b64encode(MINE.encode()).decode()}",
        f"{HTML}<style>p{{}}</style><p>I moved to\n<b>Z&uuml;rich</b>.<div class='gmail_quote'><div>On</div>x</div>",
        f"{HTML}{MINE}<br>On 13 Mar 2025, Olaf wrote:<blockquote>I live in Lyon.</blockquote>",
        f"{HTML}<p>{MINE}</p><hr><div><b>From:</b> Olaf<br><b>Sent:</b> Thursday<br><b>To:</b> Ines</div>Lyon.",
        f"Content-Type: multipart/mixed; boundary=b\n\n--b\n\n{MINE}\n--b\n{HTML}<p>{MINE}</p>\n"
        "--b\nContent-Disposition: attachment\n\nA file.\n"
        "--b\nContent-Type: message/rfc822\n\nFrom: o@example.com\n\nI live in Lyon.\n--b--\n",
    ],
    ids=range(14),
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_mail_gives_only_what_its_sender_wrote(turns, rest, end):
    [turn] = turns((HEAD + rest).replace("\n", end))
    assert (turn.speaker, turn.speaker_id, turn.content) == ("Ines Roth", "ines@example.com", MINE)
    assert turn.timestamp.isoformat() == "2025-03-14T09:30:00+01:00"


@pytest.mark.parametrize(
    "sender", ["=?utf-8?q?Zo=C3=AB_Roth?= <z@example.com>", '"Roth, Zoë" <z@example.com>', "z@example.com (Zoë Roth)"]
)
def test_a_senders_name_however_it_is_written(said, sender):
    assert said(f"From: {sender}\nSubject: I keep bees\n\n", "in.eml") == [("Zoë Roth", "I keep bees")]


def mail(day, name, body, *headers):
    fields = [f"From: {name} <{name}@example.com>", f"Date: {day} Mar 2025 09:30 +0000", f"Message-ID: <{day}@x>"]
    return "\n".join(["From 1@x Fri Mar 14 09:30:00 +0000 2025", *fields, *headers, "", body, "", ""])


def test_an_mbox_is_read_in_order_of_time_and_by_thread(turns, records, left_out):
    box = (
        mail(16, "ines", "Third.", "In-Reply-To: <15@x>")
        + mail(14, "ines", "First.\n\n>From now on I keep bees.\n\nFrom here it is near.")
        + mail(15, "olaf", "Second.", "References: <14@x>")
        + mail(17, "olaf", "I am away.", "Auto-Submitted: auto-replied")
        + mail(18, "olaf", "Other.")
    )
    assert [(turn.content, turn.conversation_id) for turn in turns(box)] == [
        ("First.\nFrom now on I keep bees.\nFrom here it is near.", "mail:14@x"),
        ("Second.", "mail:14@x"),
        ("Third.", "mail:14@x"),
        ("Other.", "mail:18@x"),
    ]
    assert left_out() == {"notices": 1}
    assert [record.place for record in records(box)][:3] == ["in:9", "in:20", "in:1"]


def test_a_date_that_cannot_be_read_is_passed_on_to_fail(read):
    assert read(HEAD.replace("14 Mar", "41 Mar") + "\nHi")[0]["timestamp"].startswith("Fri, 41 Mar")
