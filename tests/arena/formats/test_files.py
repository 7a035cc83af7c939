from pathlib import Path

import pytest

from arena import ArenaError
from arena.formats import files
from arena.formats.files import read_text
from arena.formats.writing import write_atomically

TEXT = "# café\nkey = 1\n"


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_text_reads_the_same_however_it_was_saved(encoding, ending):
    Path("file").write_bytes(TEXT.replace("\n", ending).encode(encoding))
    assert read_text(Path("file"), 100) == TEXT


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-16", "utf-16-be", "utf-16-le", "utf-32", "cp1252"]
)
@pytest.mark.parametrize(
    "text", ["3 # é\n", "# ½\n3\n", "# Hübner \n3 3\n", "start\n\x1a", "# Zoë\n3" + "\0" * 99]
)
def test_short_and_padded_files_are_not_mistaken(encoding, text):
    Path("file").write_bytes(text.encode(encoding))
    assert read_text(Path("file"), 1000) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_empty_file_is_empty_text(encoding):
    Path("file").write_bytes("".encode(encoding))
    assert read_text(Path("file"), 100) == ""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be", "utf-32"])
def test_no_block_ends_within_a_character_or_a_line_end(monkeypatch, encoding):
    monkeypatch.setattr(files, "BLOCK", 64)
    text = "".join(f"{'a' * k},Карпов 😀,Zoë,1-0\n" for k in range(40))
    Path("file").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert read_text(Path("file"), 1 << 20) == text


def test_limits_and_missing_files():
    Path("file").write_text("x" * 11)
    with pytest.raises(ArenaError, match="larger than the limit of 10 bytes"):
        read_text(Path("file"), 10)
    with pytest.raises(ArenaError, match="Cannot read missing: No such file"):
        read_text(Path("missing"), 10)


def test_a_failed_write_leaves_the_old_file(monkeypatch):
    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    write_atomically(Path("file"), b"old")
    monkeypatch.setattr("os.fsync", disk_full)
    with pytest.raises(ArenaError, match="Cannot write file: No space"):
        write_atomically(Path("file"), b"new")
    assert Path("file").read_bytes() == b"old"
