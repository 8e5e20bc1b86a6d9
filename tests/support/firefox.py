"""Debian's Firefox, driven through Marionette, the WebDriver server that is built into it.

Playwright needs commands that this release lacks, and Debian has no geckodriver for Selenium. The
protocol is JSON messages, each after its length and a colon.
"""

import json
import socket
from contextlib import contextmanager

from tests.support.browser import TIMEOUT_SECONDS
from tests.support.servers import process
from tests.support.service import wait_until

ELEMENT = "element-6066-11e4-a52e-4f735466cecf"
"""WebDriver's key for a reference to an element."""


class Firefox:
    """One tab, used by the names of its controls. Looking for an element waits for it."""

    def __init__(self, stream, downloads):
        self._stream, self._downloads = stream, downloads
        self._receive()
        self._call("NewSession", timeouts={"implicit": TIMEOUT_SECONDS * 1000})

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def _call(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error["message"]
        return result["value"] if result and "value" in result else result

    def find(self, xpath):
        return self._call("FindElement", using="xpath", value=xpath)[ELEMENT]

    def open(self, url):
        self._call("Navigate", url=url)

    def click(self, name):
        """Click a button, a link or a choice's label."""
        path = f"(//button|//a|//label)[normalize-space()='{name}']"
        self._call("ElementClick", id=self.find(path))

    def fill(self, label, text):
        control = self.find(f"//*[@id=//label[normalize-space()='{label}']/@for]")
        self._call("ElementClear", id=control)
        self._call("ElementSendKeys", id=control, text=text)

    def choose(self, file):
        self._call("ElementSendKeys", id=self.find("//input[@type='file']"), text=str(file))

    def sees(self, text, card):
        """Wait for text in the card with that title."""
        self.find(f"//section[header//h2='{card}'][contains(., '{text}')]")

    def downloaded(self):
        """The one file that was saved, once it is whole."""

        def finished():
            files = list(self._downloads.iterdir())
            return len(files) == 1 and files[0].suffix != ".part" and files[0].stat().st_size

        wait_until(finished, TIMEOUT_SECONDS)
        return next(self._downloads.iterdir())


@contextmanager
def running_firefox(executable, folder):
    profile, downloads = folder / "profile", folder / "downloads"
    profile.mkdir()
    downloads.mkdir()
    preferences = {
        "marionette.port": 0,  # Any free one, which it then writes to a file.
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
    }
    lines = (f"user_pref({json.dumps(n)}, {json.dumps(v)});\n" for n, v in preferences.items())
    (profile / "user.js").write_text("".join(lines))
    announced = profile / "MarionetteActivePort"
    with process(executable, "--headless", "--marionette", "--no-remote", "--profile", profile):
        port = wait_until(lambda: announced.exists() and announced.read_text())
        with (
            socket.create_connection(("127.0.0.1", int(port)), 2 * TIMEOUT_SECONDS) as connection,
            connection.makefile("rwb") as stream,
        ):
            yield Firefox(stream, downloads)
