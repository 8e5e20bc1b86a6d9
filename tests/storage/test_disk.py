"""Only macOS has `F_FULLFSYNC`, so these tests stand in for that one system call."""

import errno
import fcntl
import os

import pytest

from tutti.storage.disk import move_durably


@pytest.fixture
def move(tmp_path, monkeypatch):
    """Moves a file while `F_FULLFSYNC` fails with the given number, and lists the calls made."""

    def move(failure):
        calls = []

        def control(descriptor, command):
            calls.append(command)
            if failure:
                raise OSError(failure, os.strerror(failure))

        (tmp_path / "source").write_text("data")
        with monkeypatch.context() as patch:
            patch.setattr(fcntl, "F_FULLFSYNC", "full", raising=False)
            patch.setattr(fcntl, "fcntl", control)
            patch.setattr(os, "fsync", lambda _: calls.append("plain"))
            move_durably(tmp_path / "source", tmp_path / "target")
        return calls

    return move


def test_the_file_and_its_folder_are_flushed_past_the_drives_cache(move):
    assert move(None) == ["full", "full"]


def test_a_file_system_without_a_full_flush_gets_a_plain_one(move):
    assert move(errno.ENOTSUP) == ["full", "plain", "full", "plain"]


def test_a_failed_flush_publishes_nothing(move, tmp_path):
    with pytest.raises(OSError, match=os.strerror(errno.EIO)):
        move(errno.EIO)
    assert not (tmp_path / "target").exists()
