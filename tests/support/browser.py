"""The dashboard, used as a person would: by the names of its controls."""

import re
from contextlib import contextmanager
from pathlib import Path

from tests.support.service import wait_until

TIMEOUT_SECONDS = 60
DESKTOP = {"width": 1280, "height": 720}
PHONE = {"width": 390, "height": 844}
CARRY_FILES = """(files) => {
    const carried = new DataTransfer();
    for (const [name, content] of Object.entries(files)) {
        carried.items.add(new File([content], name));
    }
    return carried;
}"""
# The key is stored before any of the page's scripts run, and the address then forgets it.
TAKE_KEY = """{
    const key = new URLSearchParams(location.search).get("key");
    if (key !== null) {
        sessionStorage.clear();
        if (key) sessionStorage.setItem("tutti.key", key);
        history.replaceState(null, "", location.pathname + location.hash);
    }
}"""
# Playwright's own interception cannot pass on a request whose body is a file.
INTERCEPT_REPLIES = """{
    const realFetch = fetch;
    window.rules = [];
    window.fetch = async (url, request) => {
        const line = `${request.method} ${url.replace("v1/", "")}`;
        const rule = rules.find((each) => each.times > 0 && new RegExp(each.pattern).test(line));
        if (rule) rule.times -= 1;
        const response = await realFetch(url, request);
        if (!rule) return response;
        if (rule.lose) throw new TypeError("Failed to fetch");
        return new Promise((resolve, reject) => {
            request.signal.addEventListener("abort", () => reject(request.signal.reason));
            rule.held.push(() => resolve(response));
        });
    };
}"""


class Visitor:
    """A browser's tab, whose clock can skip time. It notes script errors, 403s and 500s."""

    def __init__(self, page):
        self.page, self.url, self._errors = page, None, []
        page.set_default_timeout(TIMEOUT_SECONDS * 1000)
        page.on("console", self._note_console)
        page.on("pageerror", lambda error: self._errors.append(str(error)))
        page.add_init_script(TAKE_KEY + INTERCEPT_REPLIES)
        page.clock.install()

    def _note_console(self, line):
        # The browser logs every refusal by the API, though the page shows it.
        is_shown = "/v1/" in line.location["url"] and not re.search(r"\b(403|500)\b", line.text)
        if line.type == "error" and not is_shown:
            self._errors.append(f"{line.text} at {line.location['url']}")

    def load(self, url, route, key=None):
        """Load the dashboard, which forgets all that was entered, signed in with `key`."""
        self.url = url
        self.page.goto(f"{url}/?key={key or ''}#/{route}")

    def leave(self):
        """Stop the page's requests, and give the errors since the last time."""
        self.page.evaluate("location.hash = '#/nowhere'")
        self.page.unroute_all()
        errors, self._errors = self._errors, []
        return errors

    def skip(self, seconds):
        self.page.clock.fast_forward(seconds * 1000)

    def open(self, route):
        self.page.goto(f"{self.url}/#/{route}")

    @property
    def route(self):
        return self.page.evaluate("location.hash").removeprefix("#/")

    @property
    def dialog(self):
        return self.page.get_by_role("dialog")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def field(self, label):
        controls = self.page.locator("input, select, textarea")
        return self.page.get_by_label(label, exact=True).and_(controls)

    def card(self, title):
        heading = self.page.get_by_role("heading", name=title, exact=True)
        return self.page.locator("section").filter(has=heading)

    def press(self, name):
        """Press a button, in the dialog if one is open."""
        within = self.dialog if self.dialog.count() else self.page
        within.get_by_role("button", name=name, exact=True).click()

    def confirm(self, name):
        """Press a button, and then the one of that name in its dialog."""
        self.press(name)
        self.dialog.get_by_role("button", name=name, exact=True).click()

    def follow(self, name):
        self.page.get_by_role("link", name=name, exact=True).last.click()

    def sees(self, text):
        """Wait for text or a pattern, on the page or in a toast."""
        self.page.get_by_text(text).filter(visible=True).first.wait_for()

    def sees_no(self, text):
        self.page.get_by_text(text).filter(visible=True).first.wait_for(state="detached")

    def drop(self, files):
        """Drop `{name: text}` on the last drop zone."""
        carried = self.page.evaluate_handle(CARRY_FILES, files)
        self.page.locator(".drop").last.dispatch_event("drop", {"dataTransfer": carried})

    def download(self, button):
        """Press a button, and give the name and bytes of the file that it saves."""
        with self.page.expect_download() as started:
            self.press(button)
        return started.value.suggested_filename, Path(started.value.path()).read_bytes()

    def lose_reply(self, pattern):
        """The next request that matches, as "POST jobs" does, takes effect but gets no reply."""
        self.page.evaluate("(pattern) => rules.push({pattern, times: 1, lose: true})", pattern)

    @contextmanager
    def delayed(self, pattern, times=1):
        """Hold back the replies to the next matching requests until the block ends.

        It gives a function that waits until one is held.
        """
        add = "(rule) => rules.push({...rule, held: []}) - 1"
        rule = f"rules[{self.page.evaluate(add, {'pattern': pattern, 'times': times})}]"

        def wait_until_held():
            wait_until(lambda: self.page.evaluate(f"{rule}.held.length"), TIMEOUT_SECONDS)

        yield wait_until_held
        self.page.evaluate(f"{rule}.times = 0; {rule}.held.forEach((release) => release())")

    def overflows(self):
        """Whether the page as a whole scrolls sideways."""
        return self.page.evaluate("document.documentElement.scrollWidth > innerWidth")
