"""Decodes Universal Binary JSON (draft 12), which is XGBoost's default file format."""

from typing import Any

import numpy as np

from tutti.model.node import require

_NUMBERS = {
    marker: np.dtype(dtype)
    for marker, dtype in zip(
        "iUIlLdD", ("i1", "u1", ">i2", ">i4", ">i8", ">f4", ">f8"), strict=True
    )
}
_CONSTANTS = {"Z": None, "T": True, "F": False}


def loads(data: bytes) -> Any:
    """Return the one value in `data`, as `json.loads` would give it."""
    decoder = _Decoder(data)
    value = decoder.value(decoder.marker())
    require(decoder.position == len(data), "nothing follows the model")
    return value


class _Decoder:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self.position = 0

    def marker(self) -> str:
        return chr(self._take(1)[0])

    def value(self, marker: str) -> Any:
        if marker in _NUMBERS:
            return self._numbers(marker, 1)[0]
        if marker == "S":
            return self._text()
        if marker == "[":
            return self._array()
        if marker == "{":
            return self._object()
        return _CONSTANTS[marker]

    def _array(self) -> list[Any]:
        if self._skip("$"):
            element = self.marker()
            require(self._skip("#"), "a typed array has a length")
            return self._numbers(element, self._length())
        if self._skip("#"):
            return [self.value(self.marker()) for _ in range(self._length())]
        return [self.value(marker) for marker in iter(self.marker, "]")]

    def _object(self) -> dict[str, Any]:
        fields = {}
        while not self._skip("}"):
            name = self._text()
            fields[name] = self.value(self.marker())
        return fields

    def _text(self) -> str:
        return self._take(self._length()).decode()

    def _length(self) -> int:
        return int.from_bytes(self._take(_NUMBERS[self.marker()].itemsize))

    def _numbers(self, marker: str, count: int) -> list[Any]:
        dtype = _NUMBERS[marker]
        numbers: list[Any] = np.frombuffer(self._take(count * dtype.itemsize), dtype).tolist()
        return numbers

    def _skip(self, marker: str) -> bool:
        found = self._data[self.position] == ord(marker)
        self.position += found
        return found

    def _take(self, count: int) -> bytes:
        start, self.position = self.position, self.position + count
        require(self.position <= len(self._data), "it is complete")
        return self._data[start : self.position]
