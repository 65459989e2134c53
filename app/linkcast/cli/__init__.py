"""The `linkcast` command. Each command imports its work when it runs, so help is instant."""

import io
import sys
from importlib.metadata import version
from typing import Annotated, cast

import typer

from linkcast.cli import (
    demo,
    discover,
    doctor,
    embeddings,
    ensemble,
    evaluate,
    explain,
    inspect,
    predict,
    report,
    score,
    serve,
    storage,
    train,
    tune,
    update,
)
from linkcast.errors import InputError, LinkcastError, NameLookupError
from linkcast.logs import log_to_stderr, printable

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    demo.demo,
    inspect.inspect,
    train.train,
    evaluate.evaluate,
    report.report,
    predict.predict,
    explain.explain,
    score.score,
    discover.discover,
    serve.serve,
    update.update,
    tune.tune,
    ensemble.ensemble,
    embeddings.embeddings,
    storage.publish,
    storage.fetch,
    doctor.doctor,
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(version("linkcast"))
        raise typer.Exit


@app.callback()
def _linkcast(
    _: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Link prediction for knowledge graphs: train on a file of facts, then ask what is missing."""


def main() -> None:
    log_to_stderr()
    # A terminal that cannot show a name gets its escapes.
    cast(io.TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    try:
        app(prog_name="linkcast")
    except (LinkcastError, OSError) as error:
        message = f"Error: {error}"
        if (
            isinstance(error, NameLookupError)
            and error.code == "unknown_name"
            and error.suggestions
        ):
            message += f" Did you mean {', '.join(map(repr, error.suggestions))}?"
        print(printable(message), file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except SystemExit as stop:
        # Typer gives an interrupt its own status; ours are 0, 1 and 2.
        sys.exit(stop.code if stop.code in (None, 0, 2) else 1)
