"""The selected tabs and display options of an experiment."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from gd_desktop.document.model.origins import (
    Origin,
    Origins,
    Setting,
    SettingKey,
    list_changed_keys,
    list_field_keys,
    mark_as_chosen,
    reset_fields,
)
from gd_desktop.document.model.view_options import OptionValue, ViewOption


@dataclass(frozen=True)
class ViewState:
    """`stage` and `chart` name tabs. A tab that does not apply to the problem is ignored."""

    stage: str = ""
    chart: str = ""
    selected: int = 0
    detail: bool = False
    digits: int = 4
    region: tuple[float, ...] = ()
    """The x range, and optionally the y range, that an example or a lesson displays."""
    options: Mapping[str, OptionValue] = field(default_factory=dict)
    """The options that have been set, by `ViewOption.key`."""
    origins: Origins = field(default_factory=dict, compare=False)

    def get_option[T: OptionValue](self, option: ViewOption[T]) -> T:
        """Return the value of `option`, or its default if it is unset or has another type."""
        value, value_type = self.options.get(option.key), type(option.default)
        if type(value) is int:
            value = float(value)
        if isinstance(value, float) and value_type is tuple:
            value = (value,)
        return value if isinstance(value, value_type) else option.default

    def with_fields(self, **changes: Any) -> ViewState:
        origins = mark_as_chosen(self.origins, list_field_keys(changes))
        return replace(self, origins=origins, **changes)

    def with_option[T: OptionValue](self, option: ViewOption[T], value: T) -> ViewState:
        origins = mark_as_chosen(self.origins, [_get_option_key(option.key)])
        return replace(self, options={**self.options, option.key: value}, origins=origins)

    def with_origin(self, origin: Origin) -> ViewState:
        """Return this view with every non-default setting attributed to `origin`."""
        keys = [*list_changed_keys(self), *map(_get_option_key, self.options)]
        return replace(self, origins=dict.fromkeys(keys, origin))

    def without_presets(self) -> ViewState:
        """Return this view with only the settings that the user chose."""
        names = [name for name in self.options if _get_option_key(name) not in self.origins]
        options = {name: self.options[name] for name in names}
        view: ViewState = reset_fields(self, self.origins)
        return replace(view, options=options, origins={})


def _get_option_key(name: str) -> SettingKey:
    return SettingKey(Setting.VIEW_OPTION, name=name)
