"""Run by `garage init`, which passes its connection, or by `alembic` on the environment's shop."""

from typing import Literal

from alembic import context
from alembic.ddl.sqlite import SQLiteImpl
from alembic.operations.batch import ApplyBatchImpl
from sqlalchemy import Connection, Table, TypeDecorator

from garage.shop.database import Shop
from garage.shop.storage.schema import metadata


class AutoincrementSQLiteImpl(SQLiteImpl):
    """Keeps AUTOINCREMENT and its counter when a batch operation recreates a table.

    SQLAlchemy does not reflect the keyword, so the ids of deleted rows would be reused.
    """

    __dialect__ = "sqlite"  # registers this class in place of Alembic's

    def prep_table_for_batch(self, batch_impl: ApplyBatchImpl, table: Table) -> None:
        assert self.connection is not None
        assert batch_impl.new_table is not None
        execute = self.connection.exec_driver_sql
        definition = execute("SELECT sql FROM sqlite_master WHERE name = ?", (table.name,))
        if "AUTOINCREMENT" in definition.scalar_one():
            batch_impl.new_table.dialect_kwargs["sqlite_autoincrement"] = True
            execute(
                "UPDATE sqlite_sequence SET name = ? WHERE name = ?",
                (batch_impl.temp_table_name, table.name),
            )


def render(kind: str, item: object, _: object) -> str | Literal[False]:
    """Writes a column's type as it is stored, so that no revision imports the application."""
    if kind == "type" and isinstance(item, TypeDecorator):
        return f"sa.{item.impl_instance!r}"
    return False


def run(connection: Connection) -> None:
    context.configure(
        connection=connection, target_metadata=metadata, render_as_batch=True, render_item=render
    )
    context.run_migrations()


if given := context.config.attributes.get("connection"):
    run(given)
else:
    # Only for writing a new revision. `garage init` alone takes a backup and migrates safely.
    with Shop.from_environment().read() as session:
        run(session.connection())
