"""Runs one of Stanza's command-line modules, and ends with the process that started it."""

import runpy
import sys

from typocombine.lifeline import exit_when_closed

if __name__ == "__main__":
    exit_when_closed(sys.stdin.fileno())
    sys.argv = sys.argv[1:]
    runpy.run_module(sys.argv[0], run_name="__main__")
