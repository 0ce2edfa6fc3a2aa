"""A real PostgreSQL server, on a socket in a folder of its own and on no port."""

import os
import shutil
import signal
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import needs
from sheets import wait_until


class Postgres:
    def __init__(self):
        self._programs, self._numbers = needs.postgres(), count()
        self.home = Path(tempfile.mkdtemp())
        self._as = {"cwd": self.home, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if os.getuid() == 0:  # It refuses to run as root.
            shutil.chown(self.home, "postgres")
            self._as["user"] = "postgres"
        options = ["-D", "data", "-U", "owner", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run([self._programs / "initdb", *options, "--no-locale"], check=True, **self._as)
        self.start()

    def start(self):
        options = ["-D", "data", "-k", self.home, "-h", "", "-F"]
        self._process = subprocess.Popen([self._programs / "postgres", *options], **self._as)
        asking = [self._programs / "pg_isready", "-h", self.home, "-U", "owner", "-d", "postgres"]
        wait_until(lambda: not subprocess.run(asking, **self._as).returncode)

    def kill(self):
        """With no checkpoint, so that it must recover from its log."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def address(self, database, user="owner"):
        return f"postgresql://{user}@/{database}?host={self.home}"

    def new(self, folder):
        self.sql("postgres", f"CREATE DATABASE {(name := f'ward{next(self._numbers)}')}")
        self.latest = name
        return f"{self.address(name)}&folder={Path(folder).absolute()}"

    def sql(self, database, statement, user="owner"):
        with needs.module("psycopg").connect(self.address(database, user), autocommit=True) as own:
            return done.fetchall() if (done := own.execute(statement)).description else None

    def files(self):
        """Of the latest database's tables, as they are on disk."""
        self.sql(self.latest, "CHECKPOINT")
        ((number,),) = self.sql(
            self.latest, "SELECT oid FROM pg_database WHERE datname = current_database()"
        )
        return list((self.home / "data/base" / str(number)).iterdir())
