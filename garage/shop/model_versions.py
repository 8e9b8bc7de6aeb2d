"""Storage of models as immutable versions, with a pointer to the live one."""

import hashlib
import re
import threading
import zlib
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from cachetools import LRUCache, cached
from sqlalchemy import Executable, and_, bindparam, func, select
from sqlalchemy.orm import Session

from garage.diagnosis import files
from garage.diagnosis.model import Model
from garage.diagnosis.model_caches import clear_model_caches
from garage.diagnosis.prices import Prices
from garage.errors import InputError, set_error_field
from garage.names import NameIndex, normalize_name
from garage.schemas import FrozenModel
from garage.shop.database import Shop
from garage.shop.errors import NotFound
from garage.shop.pricing import Overrides, ShopSettings
from garage.shop.tables.base import MAX_ID
from garage.shop.tables.models import ModelRow, ShopRow, VersionRow

Source = Literal["shipped", "added", "refit"]
# In variables: three versions of `car`, at about 30 MB each, and several small models.
MODEL_CACHE_CAPACITY, MIN_CACHE_ENTRY_SIZE = 8000, 200
MODEL_NAME_PATTERN = re.compile(r"\w[\w .-]{0,59}")


@dataclass(frozen=True)
class Version:
    """A loaded version. `prices` are the shop's for this model at the time of loading."""

    id: int
    model_id: int
    name: str
    number: int
    base_number: int
    digest: str
    model: Model
    prices: Prices


class VersionSummary(FrozenModel):
    number: int
    base_number: int
    source: Source
    note: str
    created_at: datetime
    live: bool


class ModelSummary(FrozenModel):
    name: str
    title: str
    description: str
    version: int
    default: bool
    faults: int
    variables: int


# Built once, since every request runs one of these queries.
_VERSION_QUERY = select(
    VersionRow.id,
    VersionRow.model_id,
    ModelRow.name,
    VersionRow.number,
    VersionRow.base_number,
    VersionRow.digest,
    ModelRow.overrides,
    select(ShopRow.settings).scalar_subquery(),
).join(
    ModelRow, and_(VersionRow.model_id == ModelRow.id, ModelRow.folded_name == bindparam("name"))
)
_LIVE_QUERY = _VERSION_QUERY.where(VersionRow.number == ModelRow.live_number)
_NUMBER_QUERY = _VERSION_QUERY.where(VersionRow.number == bindparam("number"))


def get_live_version(shop: Shop, name: str | None = None) -> Version:
    """Query the database on every call, so that a new version serves from the next request."""
    if name is None:
        with shop.read() as session:
            name = session.scalars(select(ShopRow.settings)).one().default_model
    return _load_version(shop, _LIVE_QUERY, name)


def get_version(shop: Shop, name: str, number: int) -> Version:
    return _load_version(shop, _NUMBER_QUERY, name, number)


def get_base_version(shop: Shop, name: str) -> Version:
    """Return the live version without its learned values, which is the prior of a refit."""
    return get_version(shop, name, get_live_version(shop, name).base_number)


def list_model_names(shop: Shop) -> list[str]:
    with shop.read() as session:
        return list(session.scalars(select(ModelRow.name).order_by(ModelRow.folded_name)))


def list_live_digests(shop: Shop) -> list[str]:
    """Return the digest of each model's live version, without loading any."""
    query = select(VersionRow.digest).join(ModelRow).order_by(ModelRow.id)
    with shop.read() as session:
        return list(session.scalars(query.where(VersionRow.number == ModelRow.live_number)))


def list_models(shop: Shop) -> list[ModelSummary]:
    default_name = get_live_version(shop).name
    return [
        ModelSummary(
            name=version.name,
            title=version.model.settings.title or version.name,
            description=version.model.settings.description,
            version=version.number,
            default=version.name == default_name,
            faults=len(version.model.faults),
            variables=len(version.model.entries),
        )
        for version in (get_live_version(shop, name) for name in list_model_names(shop))
    ]


def list_versions(shop: Shop, name: str) -> list[VersionSummary]:
    """Return the versions of the model `name`, newest first."""
    with shop.read() as session:
        row = find_model_row(session, name)
        return [
            VersionSummary.model_validate(
                vars(version) | {"live": version.number == row.live_number}, extra="ignore"
            )
            for version in list_version_rows(session, row)
        ]


def add_model(shop: Shop, name: str, model: Model, note: str = "") -> Version:
    """Make `model` the live version of `name` exactly as it is, with no layers on top."""
    text = files.to_json(model)
    with shop.write() as session:
        row = get_or_create_model_row(session, name)
        versions = list_version_rows(session, row)
        live = next((version for version in versions if version.number == row.live_number), None)
        bases = [version for version in versions if version.source != "refit"]
        live_base = next((base for base in bases if live and base.number == live.base_number), None)
        if not (live_base and is_same_model(live_base, text)):
            if not (bases and is_same_model(target := bases[0], text)):
                target = store_version(session, row, text, "added", note, layers="{}")
            activate_version(row, target)
            row.overrides = row.overrides.follow_renames(model)
    return get_live_version(shop, name)


def add_refit(session: Session, parent: Version, model_json: str, note: str) -> VersionRow:
    """Store a refitted model and make it live, in the caller's write transaction."""
    row = find_model_row(session, parent.name)
    version = store_version(session, row, model_json, "refit", note, parent.base_number)
    activate_version(row, version)
    return version


def roll_back(shop: Shop, name: str, number: int | None = None) -> Version:
    """Make the version `number` live, by default the one that was live before the live one."""
    previous = get_live_version(shop, name)
    with shop.write() as session:
        row = find_model_row(session, name)
        versions = {version.number: version for version in list_version_rows(session, row)}
        if number is None:
            number = versions[row.live_number].previous_number
            if number is None:
                raise InputError(f"{row.name!r} is at its first version already.", "version")
        if number not in versions:
            raise NotFound(f"{row.name!r} has no version {number}.")
        activate_version(row, versions[number])
        model = load_model(shop, versions[number].digest)
        row.overrides = row.overrides.follow_renames(model, previous.model)
    return get_live_version(shop, name)


def find_model_row(session: Session, name: str) -> ModelRow:
    rows = {row.name: row for row in session.scalars(select(ModelRow))}
    with set_error_field("model"):
        return rows[NameIndex(rows, "model").resolve_name(name)]


def get_or_create_model_row(session: Session, name: str) -> ModelRow:
    """Return the model `name`. A new one has `live_number` 0 until a version is activated."""
    name, folded_name = name.strip(), normalize_name(name)
    if not MODEL_NAME_PATTERN.fullmatch(name) or not folded_name:
        raise InputError(
            "A model's name is up to 60 letters, digits, spaces, dots and dashes.", "name"
        )
    if (row := session.scalar(select(ModelRow).filter_by(folded_name=folded_name))) is None:
        row = ModelRow(name=name, folded_name=folded_name, live_number=0)
        session.add(row)
        session.flush()
    return row


def list_version_rows(session: Session, row: ModelRow) -> list[VersionRow]:
    """Return the versions of `row`, newest first."""
    query = select(VersionRow).filter_by(model_id=row.id).order_by(VersionRow.number.desc())
    return list(session.scalars(query))


def store_version(
    session: Session,
    row: ModelRow,
    text: str,
    source: Source,
    note: str,
    base_number: int | None = None,
    layers: str | None = None,
) -> VersionRow:
    """Store the model JSON `text` as the next version of `row`, without making it live."""
    last_number = session.scalar(select(func.max(VersionRow.number)).filter_by(model_id=row.id))
    number = (last_number or 0) + 1
    version = VersionRow(
        model_id=row.id,
        number=number,
        base_number=base_number or number,
        source=source,
        note=note,
        digest=_compute_digest(text),
        compressed_json=zlib.compress(text.encode()),
        layers=layers,
    )
    session.add(version)
    session.flush()
    return version


def activate_version(row: ModelRow, target: VersionRow) -> None:
    """Record no move backwards, so that repeated rollbacks never return to a rejected version."""
    if target.number > row.live_number > 0:
        target.previous_number = row.live_number
    row.live_number = target.number


def is_same_model(stored: VersionRow, text: str) -> bool:
    """Compare in the current format, so that a change of format alone makes no new version."""
    if stored.digest == _compute_digest(text):
        return True
    return files.to_json(files.from_json(zlib.decompress(stored.compressed_json))) == text


class _ModelCache(LRUCache[str, Model]):
    """Evicts a model from the derived caches too, or each refit would grow the process."""

    @staticmethod
    def getsizeof(value: Model) -> int:
        return min(max(len(value.entries), MIN_CACHE_ENTRY_SIZE), MODEL_CACHE_CAPACITY // 3)

    def popitem(self) -> tuple[str, Model]:
        clear_model_caches()
        return super().popitem()


# Keyed by content and not by id, which a restored database may assign to another model.
_model_cache = _ModelCache(MODEL_CACHE_CAPACITY)
_model_cache_condition = threading.Condition()


@cached(_model_cache, lambda _, digest: digest, condition=_model_cache_condition)
def load_model(shop: Shop, digest: str) -> Model:
    with shop.read() as session:
        query = select(VersionRow.compressed_json).filter_by(digest=digest).limit(1)
        compressed = session.scalars(query).one()
    return files.from_json(zlib.decompress(compressed))


def preload_model(text: str) -> Model:
    """Put the model stored as `text` in this process's cache, and return the cached instance."""
    model = files.from_json(text)
    with _model_cache_condition:
        return _model_cache.setdefault(_compute_digest(text), model)


def _compute_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _load_version(shop: Shop, query: Executable, name: str, number: int = 0) -> Version:
    row = shop.first_row(query, name=normalize_name(name), number=min(max(number, 0), MAX_ID))
    if row is None:
        with shop.read() as session:
            raise NotFound(f"{find_model_row(session, name).name!r} has no version {number}.")
    version_id, model_id, name, number, base_number, digest, overrides, settings = row
    model, prices = load_model(shop, digest), _build_prices(settings, overrides)
    return Version(version_id, model_id, name, number, base_number, digest, model, prices)


def _build_prices(settings: ShopSettings, overrides: Overrides) -> Prices:
    return overrides.apply_to(
        Prices(
            labor_rate=settings.labor_rate,
            proof_threshold=settings.proof_threshold,
            missing_tools=frozenset(settings.missing_tools),
        )
    )
