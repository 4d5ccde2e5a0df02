"""One `skillhold rpc` process. src/cli/read/rpc.rs describes what is sent."""

import io
import json
import subprocess
import weakref
from collections.abc import Mapping, Sequence
from typing import Any, cast

from ._errors import ProcessError


class Connection:
    """Takes one request at a time. `stop()` ends the process, as does losing the last reference."""

    def __init__(self, command: Sequence[str], cwd: str, env: Mapping[str, str]) -> None:
        try:
            # In a session of its own, so that Ctrl-C leaves it to a program that is shutting down in good order.
            self._process = subprocess.Popen(
                command,
                cwd=cwd,
                env=env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
                start_new_session=True,
            )
        except OSError as error:
            raise ProcessError(
                f"cannot start {command[0]}: {error}", "install skillhold again, or check the path given as `binary`"
            ) from error
        self._requests = cast(io.FileIO, self._process.stdin)
        self._output = cast(io.FileIO, self._process.stdout)
        self._replies = io.BufferedReader(self._output, 1 << 16)
        self.stop = weakref.finalize(self, _stop, self._process, self._requests, self._output)
        # At exit the pipes close by themselves, and until then other exit handlers can use the client.
        self.stop.atexit = False

    def exchange(self, request: bytes) -> tuple[dict[str, Any], bytes]:
        """The reply's JSON and its content. After any exception, the connection is of no more use."""
        try:
            unsent = memoryview(request)
            while unsent:
                unsent = unsent[self._requests.write(unsent) :]
            line = self._replies.readline()
            if line.endswith(b"\n"):
                reply = json.loads(line)
                length = 0 if "error" in reply else reply["length"]
                content = self._replies.read(length)
                if len(content) == length:
                    return reply, content
        except (ValueError, LookupError, TypeError) as error:
            raise ProcessError(
                "the process gave a reply that is not skillhold's", "check the path given as `binary`"
            ) from error
        except (BrokenPipeError, ConnectionResetError):
            pass
        except OSError:
            # Windows reports a closed pipe as EINVAL. Other errors may come from the caller's signal handler.
            if self._process.poll() is None:
                raise
        self.stop()
        code = self._process.returncode
        how = f"signal {-code}" if code < 0 else f"exit code {code}"
        raise ProcessError(f"the skillhold process ended with {how}", "the next call starts a new one")

    def disown(self) -> None:
        """After a fork, leaves the process to the parent."""
        self.stop.detach()
        self._requests.close()
        self._output.close()
        self._process.poll()


def _stop(process: "subprocess.Popen[bytes]", *pipes: io.FileIO) -> None:
    process.kill()
    process.wait()
    for pipe in pipes:
        pipe.close()
