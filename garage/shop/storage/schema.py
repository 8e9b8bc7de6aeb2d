"""The metadata of the whole schema. Importing a table's module registers the table in it."""

from garage.shop.tables import auth, cases, idempotency, models, records, refit  # noqa: F401
from garage.shop.tables.base import Base

metadata = Base.metadata
