"""The `garage` command. A subcommand's module is imported only when it runs, to start quickly."""

import os
from importlib import import_module
from typing import Any

import click
lazy from pydantic import ValidationError

from garage.errors import InputError
from garage.garbage_collection import defer_garbage_collection
from garage.shop.errors import ShopError
lazy from garage.validation import describe_first_error

# Each command's module in this package, and its line in `garage --help`.
COMMANDS = {
    "answer": ("query", "Answer the queries of three JSON files."),
    "backup": ("backup", "Save a copy of the database."),
    "batch": ("fit", "Answer a query for each row of a sheet."),
    "classify": ("fit", "Classify records with naive Bayes."),
    "compare": ("sample", "Compare the samplers with the exact answer."),
    "convert": ("network", "Write a network as BIF."),
    "demo": ("demo", "Fill an empty shop with synthetic history."),
    "diagnose": ("diagnose", "Show the suspects and what to do next."),
    "fit": ("fit", "Fit a network to records."),
    "init": ("init", "Create or migrate the database and install the shipped models."),
    "model": ("model", "Add, check, list and roll back models."),
    "move": ("backup", "Move the shop to another database."),
    "query": ("query", "Ask a network for probabilities."),
    "records": ("records", "Import, export and undo shop records."),
    "refit": ("refit", "Refit a model from the shop's records."),
    "restore": ("backup", "Bring back a backup."),
    "sample": ("sample", "Draw records from a network."),
    "serve": ("serve", "Serve the pages and the API."),
    "simulate": ("simulate", "Let each strategy work the same simulated cars."),
    "structure": ("network", "Show a network's structure and tables."),
    "table": ("network", "Print a variable's table, or look up a row."),
    "token": ("token", "Create, list and revoke API tokens."),
    "user": ("user", "Add, list and remove the people who sign in."),
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, _ = COMMANDS[cmd_name]
        command: click.Command = getattr(import_module(f"{__name__}.{module}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        # Set before NumPy is imported. Requests and fits already run in parallel, and BLAS threads
        # would spin on their cores while waiting for the next small product.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        # pydantic would otherwise search every installed distribution for plugins.
        os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
        defer_garbage_collection()
        try:
            return super().invoke(ctx)
        except (InputError, ShopError) as error:
            raise click.ClickException(str(error)) from error
        except ValidationError as error:
            raise click.ClickException(describe_first_error(error)) from error
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe has had enough
        except OSError as error:
            prefix = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{prefix}{error.strerror or error}") from error


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="garage")
def main() -> None:
    """Tells a car workshop what to test or repair next, for the least money.

    GARAGE_DATA names the folder for the shop's data (at first ~/.garage).
    GARAGE_DATABASE_URL puts the database elsewhere.
    """
