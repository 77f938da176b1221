"""Who chose each setting of an experiment: the user, an example or a lesson."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import fields, replace
from enum import Flag, StrEnum, auto
from typing import Any, NamedTuple


class Origin(Flag):
    USER = 0
    EXAMPLE = auto()
    """Reset when the problem is replaced."""
    LESSON = auto()
    """As `EXAMPLE`, but no formula resets it, since a page may ask the student to type one."""
    DATA_TASK = auto()
    """Set by a task that lets the student replace the data, so only a data file resets it."""
    INHERITED = auto()
    """Added to a start that was set for an earlier problem. It is ignored if it is invalid."""
    PRESET = EXAMPLE | LESSON | DATA_TASK


class Setting(StrEnum):
    """The values are keys in saved files."""

    RUN = "run"
    METHOD = "method"
    LR = "lr"
    HYPERPARAMETER = "settings"
    BATCH = "batch"
    SCHEDULE = "schedule"
    CHANGES = "changes"
    START = "start"
    EPS = "eps"
    STEPS = "steps"
    EPOCHS = "epochs"
    ASCEND = "ascend"
    SEED = "seed"
    SHUFFLE = "shuffle"
    MODEL = "model"
    LOSS = "loss"
    STANDARDIZE = "standardize"
    INTERCEPT = "intercept"
    HIDDEN = "hidden"
    ACTIVATION = "activation"
    HELD_OUT = "held_out"
    STAGE = "stage"
    CHART = "chart"
    SELECTED = "selected"
    DETAIL = "detail"
    DIGITS = "digits"
    REGION = "region"
    VIEW_OPTION = "options"


VIEW_SETTINGS = frozenset(
    {Setting.STAGE, Setting.CHART, Setting.SELECTED, Setting.DETAIL, Setting.DIGITS}
    | {Setting.REGION, Setting.VIEW_OPTION}
)


class SettingKey(NamedTuple):
    setting: Setting
    run_index: int | None = None
    name: str | None = None
    """The name of a hyperparameter or a view option."""


type Origins = Mapping[SettingKey, Origin]
"""A setting that has no entry was chosen by the user, or has its default value."""

_NON_FIELD_SETTINGS = (Setting.RUN, Setting.START, Setting.HYPERPARAMETER, Setting.VIEW_OPTION)
_FIELD_NAMES = {Setting.MODEL: "name"}  # the fields whose name differs from their file key
# The only mapping from dataclass fields to file keys. A test checks it against the dataclasses.
FIELD_SETTINGS = {
    _FIELD_NAMES.get(key, key.value): key for key in Setting if key not in _NON_FIELD_SETTINGS
}


def list_field_keys(names: Iterable[str], run_index: int | None = None) -> list[SettingKey]:
    """Return the key of each dataclass field in `names` that holds one setting."""
    return [SettingKey(FIELD_SETTINGS[name], run_index) for name in names if name in FIELD_SETTINGS]


def get_settings(config: Any) -> dict[str, Any]:
    """Return the settings in the dataclass `config`, by file key."""
    values = vars(config)
    return {FIELD_SETTINGS[name].value: values[name] for name in values if name in FIELD_SETTINGS}


def get_field_values(config_type: Any, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the non-None `settings` that the dataclass `config_type` holds, by field name."""
    names = [field.name for field in fields(config_type) if field.name in FIELD_SETTINGS]
    values = {name: settings.get(FIELD_SETTINGS[name]) for name in names}
    return {name: value for name, value in values.items() if value is not None}


def list_changed_keys(config: Any, run_index: int | None = None) -> list[SettingKey]:
    """Return the keys of the fields of the dataclass `config` that differ from their defaults."""
    values, defaults = vars(config), vars(type(config)())
    return list_field_keys([name for name in defaults if values[name] != defaults[name]], run_index)


def reset_fields(config: Any, keys: Container[SettingKey], run_index: int | None = None) -> Any:
    """Return the dataclass `config` with defaults in the fields whose key is in `keys`."""
    defaults = vars(type(config)())
    names = [name for name, key in FIELD_SETTINGS.items() if SettingKey(key, run_index) in keys]
    return replace(config, **{name: defaults[name] for name in names if name in defaults})


def mark_as_chosen(origins: Origins, keys: Iterable[SettingKey]) -> Origins:
    """Return `origins` with `keys` recorded as chosen by the user."""
    chosen_keys = set(keys)
    return {key: origin for key, origin in origins.items() if key not in chosen_keys}


def reindex_runs(origins: Origins, source_indices: Sequence[int | None]) -> Origins:
    """Return `origins` for new runs, where run k is a copy of run `source_indices[k]`, if any."""
    shared = {key: origin for key, origin in origins.items() if key.run_index is None}
    return shared | {
        key._replace(run_index=index): origin
        for index, source_index in enumerate(source_indices)
        for key, origin in origins.items()
        if source_index is not None and key.run_index == source_index
    }
