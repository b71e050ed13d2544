"""How the library hands a heavy step to other machines, without knowing of them."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

# Gives a function's result for each item, in order. The built-in `map` is the mapper that works in this process.
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]
