import shutil
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import text

from garage.paths import MIGRATIONS
from garage.shop import backups
from garage.shop.auth import users
from garage.shop.database import Shop
from garage.shop.errors import Unavailable
from garage.shop.installation import initialise_shop
from garage.shop.storage import migrate, revisions
from garage.shop.storage.schema import metadata
from tests.shop.lamp import contents

# Rebuilds tables that have children, which is how SQLite loses rows to a cascade.
NEXT_REVISION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "next", "{last}"

def upgrade():
    for table, column in (("people", "role"), ("cases", "note")):
        with op.batch_alter_table(table) as batch:
            batch.alter_column(column, existing_type=sa.Text(), nullable=True)
    {more}
"""


@pytest.fixture
def next_release(tmp_path, monkeypatch):
    def release(more=""):
        directory = shutil.copytree(MIGRATIONS, tmp_path / "migrations")
        script = NEXT_REVISION.format(last=revisions.KNOWN_REVISIONS[-1], more=more)
        (directory / "versions" / "next.py").write_text(script)
        monkeypatch.setattr(migrate, "MIGRATIONS", directory)
        monkeypatch.setattr(revisions, "KNOWN_REVISIONS", (*revisions.KNOWN_REVISIONS, "next"))

    return release


def test_the_migrations_make_exactly_the_tables_of_the_code(shop):
    with shop.read() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), metadata) == []


def test_the_known_revisions_are_those_on_disk():
    scripts = ScriptDirectory(str(MIGRATIONS)).walk_revisions()
    assert tuple(script.revision for script in scripts)[::-1] == revisions.KNOWN_REVISIONS


def test_a_filled_database_is_backed_up_and_then_migrated_without_loss(filled_shop, next_release):
    before, old_revision = contents(filled_shop), filled_shop.revision()
    next_release()
    with pytest.raises(Unavailable, match="older release"):
        filled_shop.check()
    initialise_shop(filled_shop)
    assert (filled_shop.revision(), contents(filled_shop)) == ("next", before)
    (backup,) = backups.list_backups(filled_shop)
    with closing(Shop(backup.parent, f"sqlite:///{backup}")) as copy:
        assert (copy.revision(), contents(copy)) == (old_revision, before)


def test_a_recreated_table_does_not_reuse_the_id_of_a_deleted_row(filled_shop, next_release):
    users.remove_user(filled_shop, users.add_user(filled_shop, "Technician 1", "long enough").id)
    next_release()
    initialise_shop(filled_shop)
    for name, expected_id in (("Technician 2", 3), ("Technician 3", 4)):
        assert users.add_user(filled_shop, name, "long enough").id == expected_id
        users.remove_user(filled_shop, expected_id)


def test_a_migration_that_fails_halfway_changes_nothing(filled_shop, next_release):
    before, old_revision = contents(filled_shop), filled_shop.revision()
    next_release('op.drop_table("tokens"); raise RuntimeError')
    with pytest.raises(RuntimeError):
        initialise_shop(filled_shop)
    assert (filled_shop.revision(), contents(filled_shop)) == (old_revision, before)


def test_a_backup_of_an_older_release_is_migrated_as_it_is_restored(filled_shop, next_release):
    before, backup = contents(filled_shop), backups.create_backup(filled_shop)
    next_release()
    backups.restore_backup(filled_shop, backup)
    assert (filled_shop.revision(), contents(filled_shop)) == ("next", before)


def test_a_database_of_a_newer_release_is_refused_untouched(filled_shop):
    shop, backup = filled_shop, backups.create_backup(filled_shop)
    with shop.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    shop.close()
    before = shop.file.read_bytes() if shop.file else contents(shop)
    for attempt in (Shop.check, initialise_shop, lambda shop: backups.restore_backup(shop, backup)):
        with pytest.raises(Unavailable, match="newer release"):
            attempt(shop)
    shop.close()
    assert (shop.file.read_bytes() if shop.file else contents(shop)) == before


def test_another_programs_database_is_refused(blank_shop):
    blank_shop.data_directory.mkdir(exist_ok=True)
    with blank_shop.write() as session:
        session.execute(text("CREATE TABLE cases (id integer)"))
    with pytest.raises(Unavailable, match="another program's table 'cases'"):
        initialise_shop(blank_shop)
