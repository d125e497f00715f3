"""The verbs. Each imports its work when it runs, so that `--help` is quick."""

from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import napari_supple
from napari_supple._cli.align import align
from napari_supple._cli.apply import apply
from napari_supple._cli.batch import batch
from napari_supple._cli.convert import convert
from napari_supple._cli.demo import demo
from napari_supple._cli.denoise import denoise
from napari_supple._cli.embed import embed
from napari_supple._cli.info import info
from napari_supple._cli.register import register


class _Verbs(TyperGroup):
    def get_help_option(self, ctx: Any) -> Any:
        # Typer loads pydantic to check this flag's default of None, which would slow every `supple VERB --help`.
        if option := super().get_help_option(ctx):
            option.default = False
        return option


app = typer.Typer(
    cls=_Verbs,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for verb in (demo, register, apply, embed, denoise, align, convert, info, batch):
    app.command()(verb)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(napari_supple.__version__)
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Register and warp images, and embed, denoise and align stacks."""
