"""A Chromium tab that shows pages of the sandboxed app, and can reach nothing else."""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from threading import Timer
from typing import TYPE_CHECKING, Any, TypeVar

from pipeline import assets
from pipeline.content import header
from pipeline.draft import browsing
from pipeline.draft.requests import SIGNS_OUT
from pipeline.errors import HopgateError
from pipeline.explore.disguise import Disguise
from pipeline.explore.doorway import LOOPBACK, Asked, Doorway
from pipeline.explore.traffic import Traffic, path_of
from pipeline.proxy.har import Entry
from pipeline.proxy.message import Reply
from pipeline.sandbox.origin import Origin

if TYPE_CHECKING:
    from playwright.sync_api import Browser, Page, Playwright

T = TypeVar("T")
NO_PLAYWRIGHT = "Playwright is not installed. Add it with `pip install 'hopgate[browser]'`."
NO_CHROMIUM = "No Chromium was found. Install your system's, or run `playwright install chromium`."
_ADDRESS = Origin().url
_PROXY_NAME = "hopgate-doorway.invalid"
_PAGE_SECONDS = 20
_MOST_REQUESTS = 60  # for one load or one click
_SMALL_SCRIPT = 20_000  # bytes. One that PHP writes and is larger is a bundle, and holds no token
_NOTHING = Reply(204, [], b"")


class Lacking(HopgateError):
    """No browser can be had here."""


class Stuck(Exception):
    """The page hangs or has crashed. The tab has left it."""


def _system_chromium() -> str | None:
    return next(filter(None, map(shutil.which, assets.table("browser")["programs"])), None)


def lacks() -> str | None:
    if not find_spec("playwright"):
        return NO_PLAYWRIGHT
    return None if _system_chromium() or _playwrights_own() else NO_CHROMIUM


def _playwrights_own() -> bool:
    from playwright.sync_api import sync_playwright

    def look() -> bool:
        with sync_playwright() as playwright:
            return os.path.exists(playwright.chromium.executable_path)

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(look).result()


@contextmanager
def opened(origin: Origin, instant: int | None) -> Iterator["Tab"]:
    """`instant` is the app's pinned time, which the pages' scripts get too. Raises Lacking."""
    if why := lacks():
        raise Lacking(why)
    tab = Tab(origin, instant)
    # Playwright blocks its thread while a page loads, and the sandbox must answer meanwhile.
    with tab.thread, tab.doorway:
        try:
            tab.do(tab.launch)
            yield tab
        finally:
            tab.traffic = None
            tab.do(tab.close)


class Tab:
    """It never leaves the page that it is shown: a navigation is sent, and answered with 204."""

    def __init__(self, origin: Origin, instant: int | None) -> None:
        self.traffic: Traffic | None = None
        self.has_navigated = False  # in the last call
        self.thread = ThreadPoolExecutor(1)
        self.doorway = Doorway(self._answer, proxy_for=_ADDRESS)
        self._settings = assets.table("browser")["words"] | {
            "now": (instant or 0) * 1000,
            "signs_out": SIGNS_OUT.pattern.removeprefix("(?i)"),
        }
        self._disguise = Disguise(origin)
        self._files: dict[str, Entry] = {}
        self._entries: list[Entry] = []
        self._shown: Entry | None = None
        self._navigated: Future[None] = Future()
        self._playwright: Playwright | None = None
        self._browser: Browser | None = None
        self._page: Page | None = None

    def do(self, work: Callable[[], T]) -> T:
        return self.doorway.work(self.thread.submit(work))

    def launch(self) -> None:
        from playwright.sync_api import Error, sync_playwright

        self._playwright = sync_playwright().start()
        flags = [
            f"--proxy-server=http://{_PROXY_NAME}:{self.doorway.port}",
            f"--host-resolver-rules=MAP {_PROXY_NAME} {LOOPBACK}, MAP * ~NOTFOUND",
            *assets.table("browser")["flags"],
        ]
        # Playwright's own has no window system to load, and so is quicker.
        has_own = os.path.exists(self._playwright.chromium.executable_path)
        program = None if has_own else _system_chromium()
        # Chromium's own sandbox cannot start as root, nor where user namespaces are forbidden.
        for is_boxed in (True, False)[os.geteuid() == 0 :]:
            try:
                self._browser = self._playwright.chromium.launch(
                    executable_path=program, args=flags, chromium_sandbox=is_boxed
                )
                break
            except Error as error:
                if not is_boxed:
                    raise Lacking(
                        f"Chromium did not start: {error.message.splitlines()[0]}"
                    ) from None
        assert self._browser
        self._context = self._browser.new_context(
            **assets.table("browser")["context"], service_workers="block"
        )
        script = (assets.CONFIGS / "browser.js").read_text("utf-8")
        self._context.add_init_script(f"({script})({json.dumps(self._settings)})")

    def close(self) -> None:
        """Playwright closes its browsers as it stops."""
        if self._playwright:
            self._playwright.stop()

    def show(self, page: Entry, forgets: bool = True) -> list[Entry]:
        """What the page asks for as it loads. `forgets` drops what earlier pages have stored."""

        def load() -> None:
            if forgets:
                self._context.clear_cookies()
            if self._page is None:
                self._page = self._context.new_page()
            elif forgets:
                self._run("forget")
            self._shown = page
            self._page.goto(_ADDRESS + path_of(page), timeout=_PAGE_SECONDS * 1000)

        self._guarded(load)
        return self.call("settle")[1]

    def call(self, name: str, *arguments: object) -> tuple[Any, list[Entry]]:
        """What that function of browser.js gives, and the requests made since the last call."""
        done = self._guarded(lambda: self._run(name, *arguments))
        self.has_navigated = done["navigates"]
        if self.has_navigated:
            patience = Timer(2, self._navigated.cancel)
            patience.start()
            with suppress(CancelledError):
                self.doorway.work(self._navigated)
            patience.cancel()
        entries, self._entries, self._navigated = self._entries, [], Future()
        return done["result"], entries

    def _run(self, name: str, *arguments: object) -> Any:
        assert self._page
        # Unlike evaluate(), this gives up on a page that is in an endless loop.
        return json.loads(
            self._page.wait_for_function(
                "([name, ...rest]) => window.__hopgate(name, rest)",
                arg=[name, *arguments],
                timeout=_PAGE_SECONDS * 1000,
            ).json_value()
        )

    def _guarded(self, work: Callable[[], T]) -> T:
        from playwright.sync_api import Error

        try:
            return self.do(work)
        except Error:
            page, self._page, self._shown, self._entries = self._page, None, None, []
            with suppress(Error):
                self.do(page.close if page else lambda: None)
            raise Stuck from None

    def _answer(self, asked: Asked) -> Reply:
        traffic, wanted = self.traffic, asked.destination
        is_page = wanted == "document"
        if not traffic or header(asked.headers, "sec-purpose") or (self._shown and not is_page):
            return _NOTHING
        jar = traffic.visitor.jar
        request = self._disguise.inward(asked, jar)
        if self._shown:
            page, self._shown, self._entries = self._shown, None, []
            return self._disguise.outward(asked, page, jar)
        if wanted not in assets.table("browser")["loaded"] or len(self._entries) > _MOST_REQUESTS:
            return _NOTHING
        entry = (asked.method == "GET" and self._files.get(asked.path)) or traffic.fetch(*request)
        if is_page:
            self._entries += traffic.followed(entry)
            if not self._navigated.done():
                self._navigated.set_result(None)
            return _NOTHING
        is_bundle = wanted == "style" or (wanted == "script" and len(entry.body) > _SMALL_SCRIPT)
        if is_bundle or browsing.is_asset(entry):
            self._files[asked.path] = entry
            return self._disguise.outward(asked, entry, jar, lasts=3600)
        self._entries.append(entry)
        return self._disguise.outward(asked, entry, jar)
