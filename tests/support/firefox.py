"""Firefox, driven through geckodriver's WebDriver protocol on loopback."""

import json
import os
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

from support import RUNTIMES, require

_QUIET = {
    "network.dns.disabled": True,  # so that nothing but a loopback address can be reached
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "toolkit.telemetry.unified": False,
    "fission.autostart": False,  # fewer processes
}


class Firefox:
    def __init__(self, address):
        self.address = address

    def send(self, path, body=None, method="POST"):
        headers = {"Content-Type": "application/json"}
        request = Request(self.address + path, json.dumps(body or {}).encode(), headers, method=method)
        with build_opener(ProxyHandler({})).open(request, timeout=120) as response:
            return json.load(response)["value"]

    def visit(self, url):
        self.send("/url", {"url": url})

    def value(self, expression):
        return self.send("/execute/sync", {"script": f"return {expression}", "args": []})

    def wait(self, expression):
        deadline = time.monotonic() + 60
        while not (found := self.value(expression)):
            assert time.monotonic() < deadline, expression
            time.sleep(0.1)
        return found

    def act(self, selector, action, **body):
        (element,) = self.send("/element", {"using": "css selector", "value": selector}).values()
        self.send(f"/element/{element}/{action}", body)


@contextmanager
def firefox():
    path = f"{RUNTIMES / 'firefox' / 'bin'}{os.pathsep}{os.environ['PATH']}"
    driver = shutil.which("geckodriver", path=path)
    require(driver and shutil.which("firefox", path=path), "Firefox, with geckodriver,")
    options = {"args": ["-headless"], "prefs": _QUIET}
    if (binary := RUNTIMES / "firefox" / "bin" / "FirefoxApp" / "firefox").exists():
        options["binary"] = str(binary)
    command = [driver, "--host", "127.0.0.1", "--port", "0", "--websocket-port", "0", "--log", "info"]
    variables = os.environ | {"MOZ_CRASHREPORTER_DISABLE": "1"}
    log = Path("geckodriver.log")
    with log.open("w") as stream, subprocess.Popen(command, stdout=stream, env=variables) as process:
        try:
            while not (line := log.read_text()).endswith("\n"):
                assert process.poll() is None
                time.sleep(0.05)
            browser = Firefox(f"http://{line.split()[-1]}/session")
            started = browser.send("", {"capabilities": {"alwaysMatch": {"moz:firefoxOptions": options}}})
            browser.address += f"/{started['sessionId']}"
            try:
                yield browser
            finally:
                browser.send("", method="DELETE")
        finally:
            process.terminate()
