import pytest

from factmill.schemas import SetupError

ANDROID = """\
3/14/25, 9:00 PM - Messages and calls are end-to-end encrypted. Learn more.
3/14/25, 9:01 PM - Ines changed the subject from "Bees" to "Bees: 2025"
3/14/25, 9:02 PM - Ines: I moved: to Graz.
It is quiet.

Note: come by <This message was edited>
3/14/25, 9:02 PM - Ines: <Media omitted>
3/14/25, 9:03 PM - +43 660 1234567: IMG-1.jpg (file attached)
My hives.
3/14/25, 9:04 PM - Olaf: This message was deleted
3/14/25, 9:04 PM - Olaf: ok
3/14/25, 9:04 PM - Olaf: ok
"""
IOS = """\
[14.03.25, 21:00:00] Bienen: \u200eNachrichten und Anrufe sind Ende-zu-Ende-verschlüsselt.
[14.03.25, 21:02:11] ~\u202fInes: Ich wohne in Graz. \u200e<Diese Nachricht wurde bearbeitet.>
\u200e[14.03.25, 21:03:00] Olaf: \u200eBild weggelassen
\u200e[14.03.25, 21:04:00] \u202a+43\xa0660\u202c: Meine Bienen \u200e<Anhang: 1.jpg>
"""


def test_android_gives_what_people_wrote_and_counts_the_rest(said, left_out):
    assert said(ANDROID) == [
        ("Ines", "I moved: to Graz.\nIt is quiet.\n\nNote: come by"),
        ("+43 660 1234567", "My hives."),
        ("Olaf", "ok"),
        ("Olaf", "ok"),
    ]
    assert left_out() == {"no_text": 1, "notices": 3}


def test_ios_notices_are_known_in_any_language(said):
    assert said(IOS.replace("\n", "\r\n")) == [("Ines", "Ich wohne in Graz."), ("+43 660", "Meine Bienen")]


@pytest.mark.parametrize(
    "header",
    [
        "3/14/25, 9:02\u202fPM - ",
        "14/03/2025, 21:02 - ",
        "14/3/25 9:02 p.\xa0m. - ",
        "14.03.25, 21:02 - ",
        "14-03-2025 21:02 - ",
        "14.3.2025 klo 21.02 - ",
        "2025-03-14, 9:02 p.m. - ",
        "2025/3/14 下午9:02 - ",
        "14/3/2568 21:02 - ",
        "\u200f١٤\u200f/٣\u200f/٢٠٢٥، ٩:٠٢ م - ",
        "[14/03/2025, 21:02:00] ",
        "[3/14/25, 9:02:00 PM] ",
        "[14/03/2025 à 21:02:00] ",
        "[2025. 3. 14. 오후 9:02:00] ",
    ],
)
def test_each_phones_way_to_write_a_time(turns, header):
    [turn] = turns(f"{header}Ines: Hi")
    assert (turn.speaker, turn.speaker_id, turn.timestamp.isoformat()) == ("Ines", "Ines", "2025-03-14T21:02:00+00:00")


def chat(*days):
    return "".join(f"{day}, 12:30 AM - Ines: Hi\n" for day in days)


def test_the_order_of_dates_is_told_from_the_whole_file_or_asked_for(turns):
    def first(text, **options):
        return turns(text, **options)[0].timestamp.isoformat()[:16]

    assert first(chat("3/4/25", "13/4/25")) == "2025-04-03T00:30"
    assert first(chat("3/4/25", "4/1/25")) == "2025-03-04T00:30"
    assert first(chat("3/4/25"), date_order="MDY") == "2025-03-04T00:30"
    with pytest.raises(SetupError, match=r"in:1: the date '3/4/25'.*date_order"):
        turns(chat("3/4/25", "3/5/25"))


def test_a_date_that_does_not_exist_fails_alone(read):
    assert [turn["timestamp"] for turn in read(chat("14/3/25", "31/2/25"))][1] == "2025-02-31T00:30:00"


def test_a_later_export_repeats_the_records_of_an_earlier_one(read):
    earlier = read(ANDROID, "WhatsApp Chat.txt")
    assert read(ANDROID + "3/15/25, 8:00 AM - Ines: Morning\n", "other.txt")[:-1] == earlier
