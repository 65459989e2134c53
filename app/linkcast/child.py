"""Running a command in a process of its own, since torch and FAISS do not mix."""

import subprocess
import sys
import tempfile

from linkcast.errors import InputError, LinkcastError


def run_command(*arguments: object) -> str:
    """Gives what it printed. Its messages are passed on, and its error is raised."""
    command = [sys.executable, "-P", "-m", "linkcast", *map(str, arguments)]
    with (
        tempfile.TemporaryFile("w+", errors="replace") as printed,
        subprocess.Popen(
            command, stdout=printed, stderr=subprocess.PIPE, text=True, errors="replace"
        ) as process,
    ):
        last = ""
        try:
            for last in process.stderr or ():
                if not last.startswith("Error: "):
                    sys.stderr.write(last)  # A notebook shows this stream, but not the child's.
        except BaseException:
            process.terminate()
            raise
        if (status := process.wait()) < 0:
            raise LinkcastError(f"Killed by signal {-status}.")
        if status:
            kind = InputError if status == 2 else LinkcastError
            raise kind(last.strip().removeprefix("Error: "))
        printed.seek(0)
        return printed.read()
