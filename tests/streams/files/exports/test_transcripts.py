import pytest

from factmill.schemas import SetupError

SAID = [("Ines Roth", "I moved to Graz & I like it."), ("Olaf", "I live in Lyon.")]
TEAMS = """\
WEBVTT - Weekly
Kind: captions

NOTE Ines: not spoken
nor this

a1/12-0
00:00:01.000 --> 00:00:04.000 align:start
<v.loud Ines Roth>I moved to <b>Graz</b>
&amp; I</v>

a1/12-1
00:04.000 --> 00:05.000
<v Ines Roth>like it.</v>

00:01:05.500 --> 00:01:08.000
<v Olaf>[laughs] I live in Lyon.</v>
"""
SRT = """\
1
00:00:01,000 --> 00:00:04,000
Ines Roth: I moved to Graz

2
00:00:04,000 --> 00:00:05,000
<i>& I like it.</i>
3
00:00:05,000 --> 00:00:06,000
(applause)

4
00:01:05,500 --> 00:01:08,000
{\\an8}- Olaf: I live in Lyon.
"""


@pytest.mark.parametrize("text", [TEAMS, SRT, "\ufeff" + SRT.replace("\n", "\r\n"), SRT.replace("\n", "\n\n")])
def test_cues_are_joined_into_each_speakers_sentences(said, text):
    assert said(text) == SAID


@pytest.mark.parametrize(
    ("name", "options"), [("GMT20250314-093000_Recording.vtt", {}), ("in", {"file_date": "2025-03-14T09:30Z"})]
)
def test_a_turn_is_dated_from_the_start_of_its_recording(turns, name, options):
    assert turns(TEAMS, name, **options)[1].timestamp.isoformat() == "2025-03-14T09:31:05.500000+00:00"


def test_captions_with_no_names_and_no_date_are_not_the_users_and_say_so(said, capsys):
    rolling = "WEBVTT\n\n00:01.000 --> 00:02.000\nI keep\n\n00:02.000 --> 00:03.000\nI keep\nbees\n>> I have\n42 hives"
    assert said(rolling, file_user="Ines") == [("Speaker", "I keep bees"), ("Speaker", "I have 42 hives")]
    warnings = capsys.readouterr().err
    assert "does not say who speaks" in warnings
    assert "set file_date" in warnings


def test_a_broken_timing_names_its_line(said):
    with pytest.raises(SetupError, match="in:6: this cue's times"):
        said(SRT.replace("00:00:04,000 --> 00:00:05", "00:0x:04,000 --> 00:00:05"))


@pytest.mark.parametrize(
    "form",
    [
        "{name}: {words}",
        "**{name}:** {words}\n",
        "[10:32] {name}: {words}",
        "{name} (00:01:02): {words}",
        "{name}:\n{words}\n",
        "{name}  0:03\n{words}\n",
        "10:32:01 From {name} to Everyone:\n\t{words}",
        "[2025-03-14 10:32] {name}: {words}",
        "Mar 14, 2025 10:32 AM - {name}: {words}",
    ],
)
def test_text_in_which_people_speak_is_read_as_such(said, form):
    assert said("\n".join(form.format(name=name, words=words) for name, words in SAID)) == SAID


def test_roles_and_further_lines_of_a_turn(turns):
    user, assistant = turns("User: Which hives?\nAI: These:\n1. Dadant\n2. Warré", file_user="Ines")
    assert (user.speaker, assistant.speaker_role, assistant.speaker_id) == ("Ines", "assistant", None)
    assert assistant.content == "These:\n1. Dadant\n2. Warré"


def test_front_matter_dates_a_transcript_and_is_no_speaker(turns):
    found = turns("---\nlayout: my post\ndate: 2025-03-14\n---\n[10:32] Ines: Hi\n[10:33] Olaf: Hi")
    assert [(turn.speaker, f"{turn.timestamp:%d %H:%M}") for turn in found] == [
        ("Ines", "14 10:32"),
        ("Olaf", "14 10:33"),
    ]


def test_a_doubtful_text_is_refused_and_the_setting_decides(said):
    text = "Ines: two hives\nOlaf: one hive"
    with pytest.raises(SetupError, match=r"who speaks cannot be told.*file_text=transcript: 'Ines', 'Olaf'"):
        said(text)
    with pytest.raises(SetupError, match="looks like a chat"):
        said("14 mars; 21h 02.11 | Ines: Salut\n14 mars; 21h 03.40 | Olaf: Salut")
    assert said(text, file_text="notes") == [(None, "Ines: two hives"), (None, "Olaf: one hive")]
    assert said(text, file_text="transcript") == [("Ines", "two hives"), ("Olaf", "one hive")]
    assert said("Ines: I keep bees.\nOlaf: Do you?", file_text="notes")[0] == (None, "Ines: I keep bees.")
