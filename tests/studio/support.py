"""A real `uieplug studio`, and ways to ask it things."""

import io
import json
import os
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlencode, urlsplit

import numpy as np
import psutil
from PIL import Image

from tests.support import COMMAND, background, interrupt, wait_until


class Running:
    def __init__(self, process):
        self.process, self.address = process, process.stdout.readline().strip()
        assert self.address, process.stderr.read()
        self.host, self.root = urlsplit(self.address)[1:3]
        self.known = {}

    def send(self, path, method="GET", body=None, **headers):
        """The path goes as it is, with any `..` in it."""
        with closing(HTTPConnection(self.host, timeout=90)) as connection:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return SimpleNamespace(
                status=response.status, headers=response.headers, body=response.read()
            )

    def get(self, what, status=200):
        response = self.send(self.root + what)
        assert response.status == status, response.body
        return response

    def post(self, what, message, status=200):
        origin = f"http://{self.host}"
        response = self.send(self.root + what, "POST", json.dumps(message), Origin=origin)
        assert response.status == status, response.body
        return response

    def files(self):
        self.known = {file["name"]: file for file in json.loads(self.get("library").body)["files"]}
        return self.known

    def id(self, name):
        return (self.known if name in self.known else self.files())[name]["id"]

    def ask(self, name, what, status=200, **question):
        return self.get(
            f"files/{self.id(name)}/{what}?{urlencode({'q': json.dumps(question)})}", status
        )

    def picture(self, name, what="picture", **question):
        return np.array(Image.open(io.BytesIO(self.ask(name, what, **question).body)))

    def edit(self, name, **edit):
        self.post("edits", {self.id(name): edit})

    def records(self):
        """What the page is told of each file, by its name."""
        names = {file["id"]: name for name, file in (self.known or self.files()).items()}
        return {names[id]: record for id, record in json.loads(self.get("files").body).items()}

    def news(self, what="export"):
        return json.loads(self.get("news").body)[what]

    def set_folder(self, name, kind, **more):
        self.files()
        self.post("folders", {name: {"kind": kind, **more}})
        wait_until(lambda: time.sleep(0.1) or not self.news("folders")[name]["is_fitting"])

    def export(self, *names, **sharing):
        self.post("export", {"ids": list(map(self.id, names or self.files())), "sharing": sharing})
        wait_until(lambda: time.sleep(0.1) or self.news()["phase"] != "running")
        return self.news()

    def job(self):
        """The export's process."""

        def jobs():
            children = psutil.Process(self.process.pid).children()
            return [child for child in children if "spawn_main" in " ".join(child.cmdline())]

        wait_until(jobs)
        return jobs()[0]

    def stop(self):
        """As a user does. Returns what it said."""
        interrupt(self.process)
        said = self.process.communicate(timeout=90)[1]
        assert self.process.returncode == 0 and "Traceback" not in said, said
        return said


@contextmanager
def started(*words, **settings):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with background(*words, **pipes, **settings) as process:
        running = Running(process)
        yield running
        if process.poll() is None:
            running.stop()


def studio(folder, out, *options):
    return started(*COMMAND, "studio", folder, "-o", out, "--no-browser", *options)


def browsing(home, drives=()):
    """`--browse`, for a user of its own. Its `drives` stand for what the system has mounted, and
    a stand-in for the file manager notes in `home/opened` what it is asked to show."""
    (opener := home / ".bin/xdg-open").parent.mkdir(parents=True, exist_ok=True)
    opener.write_text(f'#!/bin/sh\necho "$1" >> "{home}/opened"\n')
    opener.chmod(0o755)
    own = {key: value for key, value in os.environ.items() if not key.startswith("XDG_")}
    own |= {"HOME": str(home), "PATH": f"{opener.parent}{os.pathsep}{own['PATH']}"}
    own |= {"USERPROFILE": str(home), "WIN_PD_OVERRIDE_MYPICTURES": str(home / "Pictures")}
    own |= {"WIN_PD_OVERRIDE_LOCAL_APPDATA": str(home / ".local")}
    code = f"""if True:
        import psutil, types
        from uieplug.cli import main
        from uieplug.studio.start import drives
        drives.MOUNTED_IN = {[str(each.parent) for each in drives]}
        mounts = [types.SimpleNamespace(mountpoint=each, fstype="exfat")
                  for each in {["/proc", *map(str, drives)]}]
        psutil.disk_partitions = lambda all: mounts
        main(["studio", "--browse", "--no-browser"])"""
    return started(sys.executable, "-c", code, env=own)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
