"""The SQLAlchemy tables. A module imports those that its foreign keys refer to."""
