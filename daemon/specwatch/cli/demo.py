"""The demo command."""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from textwrap import indent
from typing import Annotated

import typer

from specwatch.cli.console import progress_bar, show

app = typer.Typer()

_NEXT_STEPS = """
All of this was simulated, and says nothing about real feed. To go on with your lab's own spectra:

  1. Put exports of known ingredients into one subfolder for each, as in {library}
  2. specwatch train LIBRARY --banned "meat and bone meal,blood meal" -o feed.model
  3. specwatch run EXPORT_FOLDER --model feed.model --notify "mailto://MAIL_SERVER?from=ADDRESS&to=ADDRESS"

`specwatch init DIR` writes a configuration for running it for good."""


@app.command()
def demo(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="Where its files go; a new temporary folder if left out.")
    ] = None,
) -> None:
    """See the whole job on simulated feed, from training to alert."""
    from specwatch.demo.lab import MODEL, exports, running_daemon, train_model
    from specwatch.demo.receiver import local_inbox

    home = _empty_folder(folder)
    show(f"This demo uses simulated spectra throughout. Its files go into {home}\n")
    show("1. Training a model on a simulated library of 30 ingredients, 4 of them banned")
    with progress_bar() as progress:
        spectra = train_model(home, progress)
    show(f"   {MODEL} has learned {spectra:,} spectra.\n")

    with local_inbox() as inbox, running_daemon(home, inbox.url) as service:
        show(f"2. The daemon is watching {service.folder}, and five exports arrive")
        for name, content, files in exports():
            verdict = service.judge(name, files)
            show(f"\n   {name} ({content}): {verdict.outcome}\n   {verdict.summary}")

        def detections() -> list[tuple[str, str]]:
            return [message for message in inbox.messages if "DETECTED" in message[0]]

        service.wait_for(detections, "the alert")
        title, text = detections()[0]
        show(f"\n3. The supervisor, here a receiver on this computer, got this alert\n\n{indent(title, '   | ')}")
        show(indent(text.replace("\r", ""), "   | ", lambda line: True))
        show(f"\n4. Each export has its verdict beside it. Open {service.folder / 'lot-102.fsm.verdict.html'}")
        show("   or, for the image with its banned particles outlined, lot-105.hdr.verdict.html")
        if sys.stdin.isatty() and sys.stdout.isatty():
            show(f"   The supervisor's page is at {service.page_address()} until you press Enter.")
            with suppress(EOFError, KeyboardInterrupt):
                input()
        else:
            show(
                f'   For the supervisor\'s page: specwatch run "{service.folder}" --model "{home / MODEL}" '
                f'--state "{home / "state"}" --listen 127.0.0.1:8350'
            )
    show(_NEXT_STEPS.format(library=home / "library"))


def _empty_folder(given: Path | None) -> Path:
    """Never among files that are there already."""
    if given is not None:
        given.mkdir(parents=True, exist_ok=True)
        if not any(given.iterdir()):
            return given.absolute()
    return Path(tempfile.mkdtemp(prefix="specwatch-demo-", dir=given)).absolute()
