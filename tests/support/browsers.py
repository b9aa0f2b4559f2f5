"""Headless Chromium and Firefox behind one interface, for tests of pages on this machine."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest
from selenium import webdriver

# The same in both drivers.
ENTER, TAB, ESCAPE = "\ue007", "\ue004", "\ue00c"
_AFTER_FRAMES = """
const done = arguments[arguments.length - 1];
const wait = (frames) => (frames ? requestAnimationFrame(() => wait(frames - 1)) : done());
wait(6);
"""


class Browser:
    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads

    def settle(self):
        self.driver.execute_async_script(_AFTER_FRAMES)

    def visit(self, url):
        self.go("about:blank")
        self.go(url)
        self.settle()

    def click(self, selector):
        self.driver.find_element("css selector", selector).click()
        self.settle()

    def press(self, keys):
        for key in keys:
            self.send(key)
        self.settle()

    def reload(self):
        self.driver.refresh()
        self.settle()

    def go_in_history(self, steps):
        """Press Back or Forward. ChromeDriver may run a script twice if it leaves the page."""
        for _ in range(abs(steps)):
            self.step(is_back=steps < 0)
            self.settle()

    def wait_for(self, expression):
        deadline = time.monotonic() + 30
        while not self.value(expression):
            assert time.monotonic() < deadline, expression
            time.sleep(0.05)

    def value(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def all(self, selector, expression="node.textContent"):
        return self.value(f"[...document.querySelectorAll({selector!r})].map((node) => {expression})")

    def one(self, selector, expression="node.textContent"):
        return self.all(selector, expression)[0]


class Chromium(Browser):
    def go(self, url):
        self.driver.get(url)

    def step(self, is_back):
        (self.driver.back if is_back else self.driver.forward)()

    def send(self, key):
        webdriver.ActionChains(self.driver).send_keys(key).perform()

    def resize(self, width, height):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def errors(self):
        return self.driver.get_log("browser")


class Firefox(Browser):
    def go(self, url):
        self.driver.navigate(url)

    def step(self, is_back):
        (self.driver.go_back if is_back else self.driver.go_forward)()

    def send(self, key):
        self.driver.actions.sequence("key", "keyboard").key_down(key).key_up(key).perform()

    def resize(self, width, height):
        """Size the window, which Firefox keeps at least 500 pixels wide."""
        self.driver.set_window_rect(width=width, height=height + self.value("outerHeight - innerHeight"))

    def errors(self):
        return []


@contextmanager
def chromium(folder):
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    options.add_experimental_option("prefs", {"download.default_directory": str(folder)})
    flags = ["headless", "disable-gpu", "disable-background-networking", "disable-component-update"]
    flags += ["disable-quic", "disable-sync", "no-first-run", *(["no-sandbox"] if os.geteuid() == 0 else [])]
    for flag in flags:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield Chromium(opened, folder)


@contextmanager
def firefox(folder):
    """Drive Firefox through its own Marionette, since Debian has no geckodriver."""
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("needs firefox")
    marionette = pytest.importorskip("marionette_driver.marionette", exc_type=ImportError)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (profile := folder / "profile").mkdir()
    preferences = {
        "marionette.port": port,
        "browser.download.folderList": 2,
        "browser.download.dir": f'"{folder}"',
        "browser.download.alwaysOpenPanel": "false",
        "focusmanager.testmode": "true",
        "network.dns.disabled": "true",
    }
    (profile / "user.js").write_text("".join(f'user_pref("{k}", {v});\n' for k, v in preferences.items()))
    command = [program, "--headless", "--marionette", "--offline", "--no-remote", "--profile", profile]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | {"HOME": str(folder)}, **quiet) as process:
        try:
            driver = marionette.Marionette("127.0.0.1", port)
            driver.start_session(timeout=120)
            yield Firefox(driver, folder)
            driver.delete_session()
        finally:
            process.terminate()
