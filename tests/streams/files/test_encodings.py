import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from factmill.schemas import SetupError
from factmill.streams.files import FileOptions


def table(text, encoding):
    return f"id,content\r\n1,Hello\r\n2,{text}\r\n".encode(encoding)


@given(
    st.text("aé語👩Яĉ", min_size=1),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]),
)
def test_unicode_is_read_with_or_without_a_mark(read, text, encoding):
    assert read(table(text, encoding))[1]["content"] == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Zoë’s café costs £5 – “fine”", "cp1252"),
        ("Mon frère a été à Besançon", "cp1252"),
        ("Jürgen Weiß ließ die Größe prüfen", "cp1252"),
        ("José Núñez met Zoë and Åsa in São Paulo", "cp1252"),
        ("A informação é útil", "cp1252"),
        ("Pracuję w Łodzi od zeszłego roku i dziękuję", "cp1250"),
        ("Я работаю в Казани с прошлого года и мой брат живёт там же.", "cp1251"),
        ("Εργάζομαι στην Αθήνα από πέρυσι και ο αδελφός μου μένει στη Θεσσαλονίκη.", "cp1253"),
        ("Můj bratr Jiří žije v Brně", "cp1250"),
        ("Kardeşim Muğla'da yaşıyor", "cp1254"),
        ("我的哥哥住在上海", "gb18030"),
        ("兄は大阪に住んでいます", "cp932"),
        ("형은 부산에 삽니다", "cp949"),
        ("It costs €5", "cp1252"),
        ("Hélène Ibáñez", "cp1252"),
        ("20°C", "cp1252"),
        ("Peña", "cp1252"),
    ],
)
def test_a_windows_code_page_is_recognised_and_named(read, capsys, text, encoding):
    assert read(table(text, encoding))[1]["content"] == text
    assert encoding in capsys.readouterr().err


def test_a_doubtful_code_page_is_asked_for(read):
    with pytest.raises(SetupError, match=r"in is not UTF-8, and could be in .*cp1251.*file_encoding="):
        read(table("Ян тут", "cp1251"))
    assert read(table("Ян тут", "cp1251"), file_encoding="cp1251")[1]["content"] == "Ян тут"


def test_a_mark_outranks_the_option_and_the_option_must_be_an_encoding(read):
    assert read(table("é", "utf-16"), file_encoding="cp1251")[1]["content"] == "é"
    with pytest.raises(ValidationError, match="must name an encoding"):
        FileOptions(file_encoding="base64")


def test_a_damaged_byte_in_utf8_costs_one_record(records):
    first, second = records("content\nZoë and Åsa\n".encode() + b"cut \xc3\n")
    assert (first.value.decode(), second.value) == ('{"content": "Zoë and Åsa"}', b'{"content": "cut \xc3"}')


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"PK\x03\x04...", "Excel"),
        (b"%PDF-1.7", "PDF"),
        (bytes(range(256)), "not a text"),
        (b"\xff\xfea\0b", "cut short"),
    ],
    ids=range(4),
)
def test_what_is_not_text_is_refused(records, data, cause):
    with pytest.raises(SetupError, match=cause):
        records(data)
