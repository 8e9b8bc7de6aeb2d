"""Migration of a database to the current revision, in one transaction."""

from alembic import command
from alembic.config import Config
from sqlalchemy import URL, Connection, inspect

from garage.paths import MIGRATIONS
from garage.shop.errors import Unavailable
from garage.shop.storage import engines, revisions
from garage.shop.storage.schema import metadata


def upgrade_database(url: URL, revision: str = "head") -> None:
    # With foreign keys on, rebuilding a SQLite table would cascade into its children.
    engine = engines.create_database_engine(url, foreign_keys=False)
    on_sqlite = engine.name == "sqlite"
    try:
        with engines.translate_database_errors(), engine.connect() as connection:
            engines.begin_transaction(connection, writing=True)
            _check_no_foreign_tables(connection)
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            command.upgrade(config, revision)
            if on_sqlite and connection.exec_driver_sql("PRAGMA foreign_key_check").first():
                raise Unavailable("The migration would have left orphaned rows, and was undone.")
            connection.commit()
            if on_sqlite:
                engines.execute_with_retry(
                    connection, f"PRAGMA journal_mode = {engines.JOURNAL_MODE}"
                )
    finally:
        engine.dispose()


def _check_no_foreign_tables(connection: Connection) -> None:
    clashing = metadata.tables.keys() & inspect(connection).get_table_names()
    if clashing and revisions.get_stored_revision(connection) is None:
        raise Unavailable(
            f"This database has another program's table {min(clashing)!r}. Choose an empty one."
        )
