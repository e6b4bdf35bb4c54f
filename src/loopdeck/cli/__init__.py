"""The command line. Each command imports only what it needs, since `status` must start fast."""

import gc
import io
import sys
from pathlib import Path


def main() -> None:
    gc.disable()  # start-up makes no garbage; the commands that keep running turn it on again
    from loopdeck import places
    from loopdeck.sources.config import read_settings
    from loopdeck.text import use_language

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    # Help is worded as the commands are defined, so the language comes first.
    use_language(read_settings(Path(places.user_config()))[0].display.language)
    from loopdeck.cli.group import loopdeck

    try:
        loopdeck(prog_name="loopdeck")
    finally:
        gc.freeze()  # spares the collection at exit
