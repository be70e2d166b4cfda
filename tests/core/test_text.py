"""Reading text in any of the encodings."""

from pathlib import Path

import pytest

from wheelhound._core.errors import UsageError
from wheelhound._core.text import read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "gb18030"])
@pytest.mark.parametrize(
    "text",
    [
        "six\n",
        "numpy<2  # 旧版\n",
        "-" * 80 + "\n| a | b |\n",
        "\x1b[1m\x1b[35m--- pass [conv2d]\x1b[0m\n" * 9,
        "a" * 521,
    ],
    ids=["short", "two characters", "a table", "colours", "one word"],
)
def test_text_that_is_no_prose(text, encoding):
    Path("file").write_bytes(text.encode(encoding))
    assert read_text(Path("file"), "it") == text


def test_text_in_another_encoding_is_refused():
    Path("file").write_bytes("# café\nnumpy2\n".encode("cp1252"))
    with pytest.raises(UsageError, match="Save it as UTF-8"):
        read_text(Path("file"), "it")
