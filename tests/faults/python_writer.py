"""python_writer.py MODEL OUTPUT: converts in a child for each line of JSON variables that it reads,
and answers with a line of the child's status. Python and NumPy so start only once."""

import json
import os
import signal
import sys

import tosac


def convert():
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        tosac.convert(sys.argv[1], sys.argv[2])
    except OSError as error:
        print(error, file=sys.stderr, flush=True)
        return 5
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
    return 0


for line in sys.stdin:
    if os.fork() == 0:
        os.environ.update(json.loads(line))
        os._exit(convert())
    print(f"status {os.waitstatus_to_exitcode(os.wait()[1])}", file=sys.stderr, flush=True)
