"""A worker process: reads calls from its input, and writes their progress and results to its output."""

import os
import pickle
import sys
import threading
from queue import SimpleQueue
from typing import Any

from typocombine import progress
from typocombine.experiments.pool import attempt


def serve() -> None:
    calls: SimpleQueue[Any] = SimpleQueue()
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a stray print must not garble the replies

    def listen() -> None:
        try:
            while True:
                calls.put(pickle.load(requests))
        finally:  # the parent has gone, however it went
            os._exit(1)

    def reply(*message: object) -> None:
        try:
            pickle.dump(message, replies)
            replies.flush()
        except BrokenPipeError:
            sys.exit(1)

    threading.Thread(target=listen, daemon=True).start()
    with progress.listening(lambda label, share: reply("progress", (label, share))):
        while True:
            reply("result", attempt(*calls.get()))


if __name__ == "__main__":
    serve()
