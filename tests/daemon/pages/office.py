"""The page with a real configuration file, ledger and jobs, and without a daemon."""

import re
from dataclasses import replace
from functools import cache

from werkzeug.security import generate_password_hash

from specwatch.alerts.router import AlertRouter
from specwatch.config.loading import load_configuration
from specwatch.ledger.accounts import add_account
from specwatch.ledger.folders import register_folders
from specwatch.service.management import Management
from specwatch.service.notices import Notices
from specwatch.service.plan import make_plan
from specwatch.web.app import create_app
from specwatch.web.ledger_client import LedgerClient, answer_to
from specwatch.web.site import Site
from tests.daemon.pages.lab import Lab, words

PASSWORD, TOKEN = "a pässword of my own", "token-for-the-lims"
CONFIGURATION = """\
# The lab's own note.
state = "state"

[[folder]]
path = "state/exports"   # as on the instrument
model = '{model}'

# About the page.
[web]
data_folders = ["."]
"""


@cache
def quick_hash(password=PASSWORD):
    return generate_password_hash(password, "pbkdf2:sha256:1")


class Visitor:
    def __init__(self, app):
        self.client, self._token = app.test_client(), ""

    def sign_in(self, name, password=PASSWORD, **query):
        self._take_token("/sign-in")
        response = self.post("/sign-in", query, name=name, password=password)
        if response.status_code == 303:
            self._take_token("/password")
        return response

    def _take_token(self, path):
        self._token = re.search(r'name="csrf_token" value="([^"]+)"', self.client.get(path).text)[1]

    def get(self, path, /, **query):
        return self.client.get(path, query_string=query)

    def read(self, path, /, **query):
        response = self.client.get(path, query_string=query, follow_redirects=True)
        assert response.status_code == 200, words(response.text)
        return words(response.text)

    def post(self, path, query=None, /, **form):
        data = {"csrf_token": self._token, **form}
        return self.client.post(path, query_string=query, data=data, headers={"Origin": "http://localhost"})

    def do(self, path, query=None, /, **form):
        response = self.post(path, query, **form)
        assert response.status_code == 303, words(response.text)
        return response.location

    def refusal(self, path, query=None, /, **form):
        response = self.post(path, query, **form)
        assert 400 <= response.status_code < 500, response.status_code
        return words(response.text)

    def version(self):
        return re.search(r'name="version"[^>]* value="(\w*)"', self.get("/settings/recipient").text)[1]


class Office(Lab):
    def __init__(self, home, model):
        self.home, self.config, self.data = home, home / "specwatch.toml", home / "data"
        for folder in (home / "state", self.data):
            folder.mkdir(parents=True)
        self.config.write_text(CONFIGURATION.format(model=model), encoding="utf-8")
        self.running = load_configuration(self.config)
        super().__init__(home / "state", model)
        for role in ("manager", "analyst"):
            add_account(self.ledger, f"the {role}", role, quick_hash(), "root")
        self.manager = self.visitor("the manager")

    def open(self, **access):
        own = [str(self.home / name) for name in ("state", "specwatch.toml", "secrets")]
        access = replace(self.running.web.access(), own_paths=own, **access)
        requests = Management(self.ledger, self.config, lambda: self.running, self.reload).requests()
        self.site = Site(self.ledger, access, LedgerClient(lambda line: answer_to(line, self.ledger, requests)))
        self.app = create_app(self.site)

    def reload(self, who=None):
        self.running = load_configuration(self.config)
        self.reloaders = make_plan(self.running, self.ledger, starting=False).reloaders
        register_folders(self.ledger, {folder.name: folder.path for folder in self.running.folders})
        self.notices = Notices(self.ledger, AlertRouter(self.ledger))
        for reloader in self.reloaders.values():
            reloader.take_into_use(self.notices)

    def visitor(self, name=None):
        visitor = Visitor(self.app)
        assert name is None or visitor.sign_in(name).status_code == 303
        return visitor

    def job(self, address):
        return self.site.jobs.find(address.rpartition("/")[2])

    def finished(self, address):
        assert self.job(address).ended.wait(120)
        return self.job(address)

    def everything(self):
        """All that a request could have changed."""
        files = {
            path: path.read_bytes() for path in self.home.rglob("*") if path.is_file() and "ledger." not in path.name
        }
        return files, list(self.ledger._connection().iterdump()), self.site.jobs.running()
