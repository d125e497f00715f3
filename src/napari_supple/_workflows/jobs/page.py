"""One HTML file that needs nothing else. All text passes through `escape` here."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

from matplotlib.figure import Figure

import napari_supple
from napari_supple._workflows.jobs.outcome import Outcome
from napari_supple._workflows.jobs.repeat import command_of
from napari_supple._workflows.jobs.settings import Job
from napari_supple.io.atomic import replacing

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; max-width: 72em; margin: 2em auto; padding: 0 1em }
img { max-width: 100% } figure { margin: 1.5em 0 } figcaption, footer { color: #555 }
table { border-collapse: collapse } td, th { padding: .15em .9em; border-bottom: 1px solid #ddd; text-align: left }
.note { background: #fff4d6; padding: .4em .8em } code { overflow-wrap: anywhere }
"""


class Page:
    def __init__(self, title: str, outcome: Outcome) -> None:
        self._title = title
        self._parts = [_tag("h1", title), *(_tag("p", line) for line in outcome.summary)]
        self._parts += [f'<p class="note">{escape(note)}</p>' for note in outcome.notes]

    def figure(self, figure: Figure, caption: str) -> None:
        figure.savefig(picture := io.BytesIO(), format="png", dpi=110, metadata={"Software": None})
        source = f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
        self._parts.append(
            f'<figure><img src="{source}" alt="{escape(caption)}">{_tag("figcaption", caption)}</figure>'
        )

    def table(self, title: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        lines = ["".join(_tag("th", cell) for cell in headings), *("".join(_tag("td", c) for c in row) for row in rows)]
        self._parts += [_tag("h2", title), "<table>", *(f"<tr>{line}</tr>" for line in lines), "</table>"]

    def write(self, path: Path, job: Job) -> None:
        """The command shows files by name alone: a report gets passed on, and folders are often named for patients."""
        footer = f"Made by Supple {napari_supple.__version__} with {_tag('code', command_of(job.by_name()))}"
        text = "\n".join(
            [
                '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
                """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; """
                """style-src 'unsafe-inline'">""",
                f"{_tag('title', self._title)}\n<style>{_STYLE}</style>\n</head>\n<body>",
                *self._parts,
                f"<footer><p>{footer}</p></footer>\n</body>\n</html>\n",
            ]
        )
        with replacing(path) as draft:
            draft.write_text(text, encoding="utf-8", errors="replace")


def _tag(name: str, text: str) -> str:
    return f"<{name}>{escape(text)}</{name}>"
