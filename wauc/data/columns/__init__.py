"""The kinds of column. A new kind is one file here, and one entry in KINDS."""

import numpy as np

from .base import Column
from .category import Category
from .clock import Clock
from .date import Date
from .date_gap import DateGap
from .duration import Duration, TimeOfDay
from .embedding import Embedding, Meaning
from .item_list import ItemList
from .number import Number
from .recent import Recent
from .text import Text

# A column with its values.
Typed = tuple[Column, np.ndarray]

KINDS: list[type[Column]] = [
    # A column is of the first kind that recognises it.
    Embedding,
    TimeOfDay,
    Duration,
    ItemList,
    Date,
    Number,
    Text,
    Category,
    # These come from the settings or from other columns, and recognise no column.
    Clock,
    DateGap,
    Recent,
    Meaning,
]
