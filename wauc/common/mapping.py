"""How the library hands a heavy step to other machines, without knowing of them."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

# Like the built-in `map`, which is the one for this process: a function's result for each item, in order.
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]
