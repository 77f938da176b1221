"""The built-in experiments: one TOML file each, listed in the order of their file names."""

from dataclasses import dataclass
from functools import cache

import msgspec

from gd_desktop.core.common.messages import Message, Refusal
from gd_desktop.document.io.resources import RESOURCE_DIRECTORY
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.origins import Origin
from gd_desktop.document.model.schema import ExperimentSchema

FIRST_EXAMPLE = "valley"


@dataclass(frozen=True, kw_only=True)
class Example(ExperimentSchema):
    @property
    def heading(self) -> Message:
        return Message(self.title)

    @property
    def description(self) -> Message:
        return Message(self.summary)

    def build_experiment(self) -> Experiment:
        table = self.build_table(str(self.heading))
        return self.to_overrides().apply_to(None, table).with_origin(Origin.EXAMPLE)


@cache
def load_examples() -> dict[str, Example]:
    return {
        path.stem.partition("-")[2]: msgspec.toml.decode(path.read_bytes(), type=Example)
        for path in sorted((RESOURCE_DIRECTORY / "examples").glob("*.toml"))
    }


def load_example(name: str) -> Experiment:
    if name not in (examples := load_examples()):
        names = ", ".join(examples)
        raise Refusal(
            "There is no example “{name}”. The examples: {names}.", name=name, names=names
        )
    return examples[name].build_experiment()
