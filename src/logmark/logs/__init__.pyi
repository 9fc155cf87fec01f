from .durations import format_duration as format_duration
from .durations import parse_duration as parse_duration
from .options import ReadOptions as ReadOptions
from .tables import read_batches as read_batches
from .tables import read_table as read_table
from .timeline import Channel as Channel
from .timeline import Timeline as Timeline
