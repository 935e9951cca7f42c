"""Runs Vela once per line of input, without importing it each time.

A line holds a log file and Vela's arguments, as JSON. The answer is a line with the exit status.
"""

import json
import os
import sys

from ethosu.vela.vela import main

for line in sys.stdin:
    log, *arguments = json.loads(line)
    child = os.fork()
    if child == 0:
        descriptor = os.open(log, os.O_WRONLY | os.O_CREAT)
        os.dup2(descriptor, 1)
        os.dup2(descriptor, 2)
        status = main(arguments)
        sys.stdout.flush()
        os._exit(status or 0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
