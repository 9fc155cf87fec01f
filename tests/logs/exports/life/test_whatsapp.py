from collections import Counter
from datetime import datetime, timedelta

import pytest

from logmark import InputError
from logmark.logs import ReadOptions, read_log
from tests.logs.exports.checks import by_step, texts, total

TIMES = [datetime(2023, 1, 2, 0, 13, 36) + timedelta(hours=7 * n) for n in range(72)]
ARABIC = str.maketrans("0123456789", "".join(chr(0x660 + n) for n in range(10)))


def clock(time, morning, afternoon, pattern="{0}:{1:%M} {2}"):
    return pattern.format(time.hour % 12 or 12, time, afternoon if time.hour >= 12 else morning)


def german(time):
    parts = {0: "nachts", 5: "morgens", 10: "vorm.", 12: "mittags", 13: "nachm.", 18: "abends"}
    return clock(time, *[parts[max(hour for hour in parts if hour <= time.hour)]] * 2)


HEADERS = {
    "Android": lambda t: f"{t:%d/%m/%Y, %H:%M} - ",
    "Android, US": lambda t: f"{t.month}/{t.day}/{t:%y}, " + clock(t, "AM", "PM", "{0}:{1:%M}\u202f{2} - "),
    "iOS, US": lambda t: f"\u200e[{t.month}/{t.day}/{t:%y}, " + clock(t, "AM", "PM", "{0}:{1:%M:%S} {2}] "),
    "iOS, German": lambda t: f"[{t:%d.%m.%y, %H:%M:%S}] ",
    "iOS, Swedish": lambda t: f"\u200e[{t:%Y-%m-%d %H:%M:%S}] ",
    "iOS, 2014": lambda t: f"{t:%d/%m/%y, %H:%M:%S}: ",
    "German, 12 hours": lambda t: f"{t:%d.%m.%y}, {german(t)} - ",
    "Spanish": lambda t: f"{t:%d/%m/%Y}, {clock(t, 'a. m.', 'p. m.')} - ",
    "Canadian": lambda t: f"{t:%Y-%m-%d}, {clock(t, 'a.m.', 'p.m.')} - ",
    "French": lambda t: f"{t:%d.%m.%y} à {t:%H:%M} - ",
    "Finnish": lambda t: f"{t.day}.{t.month}.{t.year} klo {t:%H.%M} - ",
    "Chinese": lambda t: f"{t.year}/{t.month}/{t.day} {clock(t, '上午', '下午', '{2}{0}:{1:%M}')} - ",
    "Korean": lambda t: f"{t.year}. {t.month}. {t.day}. {clock(t, '오전', '오후', '{2} {0}:{1:%M}')} - ",
    "Korean, in words": lambda t: f"{t:%Y년 %m월 %d일} {clock(t, '오전', '오후', '{2} {0}:{1:%M}')} - ",
    "Vietnamese": lambda t: f"{t:%H:%M, %d/%m/%Y} - ",
    "Quebec": lambda t: f"{t:%Y-%m-%d %H h %M} - ",
    "Bulgarian": lambda t: f"{t.day}.{t:%m.%y} \u0433., {t:%H:%M} ч. - ",
    "Burmese digits": lambda t: f"{t:%d/%m/%Y %H:%M} - ".translate({48 + n: 0x1040 + n for n in range(10)}),
    "Arabic": lambda t: f"{t:%d}\u200f/{t:%m}\u200f/{t:%Y}\u060c {clock(t, 'ص', 'م')} - ".translate(ARABIC),
}


def saved(tmp_path, header, times=TIMES):
    bodies = ["Ana: secret: one", "+44 7700 900123: secret\nsecond line", "Bo: secret\n1-2-03 4:05 - X: y"]
    lines = [f"{header(times[0])}Bo created this group"]
    lines += [header(time) + bodies[n % 3] for n, time in enumerate(times)]
    (tmp_path / "chat.txt").write_text("\n".join(lines), "utf-8", newline="\r\n")
    return tmp_path / "chat.txt"


@pytest.mark.parametrize("locale", HEADERS)
def test_messages_match_the_file_and_no_body_or_number_is_kept(locale, tmp_path):
    log = read_log(saved(tmp_path, HEADERS[locale]), ReadOptions(step="1h"))
    assert by_step(log, "messages") == Counter(time.replace(minute=0, second=0) for time in TIMES)
    assert set(texts(log)) == {"Ana", "Bo"}
    assert "secret" not in repr((log.schema, log.notes))


UNREADABLE = {
    "a month's name": lambda t: f"{t:%d} sty {t:%Y, %H:%M} - ",
    "no year": lambda t: f"{t:%b %d, %H:%M} - ",
    "Thai years": lambda t: f"{t:%d/%m}/66 {t:%H:%M} - ",
    "Persian years": lambda t: f"1401/{t:%m/%d, %H:%M} - ",
    "unknown words for AM and PM": lambda t: f"{t:%d/%m/%Y}, {clock(t, 'vm.', 'nm.')} - ",
}


@pytest.mark.parametrize("locale", UNREADABLE)
def test_a_chat_with_unknown_times_is_refused_without_a_word_of_it(locale, tmp_path):
    with pytest.raises(InputError, match="export it again") as error:
        read_log(saved(tmp_path, UNREADABLE[locale]))
    assert "secret" not in str(error.value)


def test_a_file_that_whatsapp_named_never_goes_to_another_reader(tmp_path):
    path = saved(tmp_path, lambda t: f"{t:%Y-%m-%d %H:%M:%S} | ").rename(
        tmp_path / "WhatsApp-Chat mit Bo.txt"
    )
    with pytest.raises(InputError, match="export it again"):
        read_log(path)


def test_a_chat_may_start_in_the_middle_of_a_message(tmp_path):
    path = saved(tmp_path, HEADERS["Android"])
    path.write_text("the end of a secret\n" + path.read_text("utf-8"), "utf-8")
    assert total(read_log(path), "messages") == 72


def test_words_add_up_over_lines_and_senders_can_be_told_apart(tmp_path):
    path = saved(tmp_path, HEADERS["Android"])
    assert total(read_log(path), "words") == 24 * (2 + 3 + 6)
    assert len(read_log(path, ReadOptions(by="sender")).timelines) == 3


def test_an_open_order_of_day_and_month_is_asked_for(tmp_path):
    path = saved(tmp_path, HEADERS["Android"], [datetime(2023, 1, 2, 9), datetime(2023, 3, 4, 9)] * 2)
    with pytest.raises(InputError, match="--time-format dayfirst"):
        read_log(path)
    assert datetime(2023, 3, 4) in by_step(
        read_log(path, ReadOptions(time_format="dayfirst", step="1d")), "messages"
    )


@pytest.mark.parametrize(
    "line", ["[{:%Y-%m-%d %H:%M:%S}] Pool: {}", "[{:%d/%m/%Y %H:%M:%S}] local.ERROR: {}"]
)
def test_a_programs_log_is_no_chat(line, tmp_path):
    lines = [line.format(time, "it is done" + " again" * (n % 4)) for n, time in enumerate(TIMES)]
    (tmp_path / "app.log").write_text("\n".join(lines))
    assert "WhatsApp" not in read_log(tmp_path / "app.log").notes[0]
