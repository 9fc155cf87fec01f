"""The registry of formats."""

from collections.abc import Iterator

import polars as pl

from logmark.logs.formats.documents.json_document import JsonDocument
from logmark.logs.formats.documents.xml_document import XmlDocument
from logmark.logs.formats.format_protocol import Format, LineFormat
from logmark.logs.formats.lines.access_log import AccessLog
from logmark.logs.formats.lines.chat_log import ChatLog
from logmark.logs.formats.lines.json_lines import JsonLines
from logmark.logs.formats.lines.logfmt import Logfmt
from logmark.logs.formats.lines.message_log import MessageLog
from logmark.logs.formats.lines.syslog import Syslog
from logmark.logs.formats.open_file import OpenFile
from logmark.logs.formats.tabular.delimited import DelimitedText
from logmark.logs.formats.tabular.excel import Workbook
from logmark.logs.formats.tabular.parquet import Parquet
from logmark.logs.formats.tabular.sqlite import SqliteTable

# The first that recognises a file reads it. Binary formats come first, since the others decode its head.
FORMATS: tuple[type[Format], ...] = (
    Parquet,
    SqliteTable,
    Workbook,
    XmlDocument,
    JsonDocument,
    JsonLines,
    AccessLog,
    ChatLog,  # before the formats that keep a message's text
    Syslog,
    Logfmt,
    MessageLog,
    DelimitedText,  # takes any text
)
LINE_FORMATS = {each.name: each for each in FORMATS if issubclass(each, LineFormat)}


def format_of(file: OpenFile) -> Format:
    file.format = file.format or next(found for each in FORMATS if (found := each.recognise(file)))
    recognised: Format = file.format
    return recognised


def raw_batches(file: OpenFile) -> Iterator[pl.DataFrame]:
    """The rows of a file in any format, untyped, in at least one batch."""
    return format_of(file).read(file)
