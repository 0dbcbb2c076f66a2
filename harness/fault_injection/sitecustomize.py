"""On PYTHONPATH, makes a file with a marker prefix crash or hang a decoder, or kill its worker.

No real file is known to cause these faults in FFmpeg, so they are injected into `av.open`.
"""

import sys

if "genretag.shared.decoding.process" in sys.orig_argv:
    import ctypes
    import os
    import signal
    import time

    import av

    original_open = av.open

    def open_with_faults(file, *arguments, **options):
        marker = file.read(5)
        file.seek(0)
        if marker == b"CRASH":
            ctypes.string_at(0)
        if marker == b"KILL!":
            os.kill(os.getppid(), signal.SIGKILL)
        if marker in (b"HANG!", b"KILL!"):
            time.sleep(3600)
        return original_open(file, *arguments, **options)

    av.open = open_with_faults
