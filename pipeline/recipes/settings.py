"""Define the tables of a recipe file. docs/recipes.md describes each key."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from replytree.pipeline.recipes.schedule import Frequency

StringList = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
SiteTable = Annotated[
    dict[str, Any], BeforeValidator(lambda site: {"url": site} if isinstance(site, str) else site)
]


class TomlTable(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True)


class StageSettings(TomlTable):
    every: Annotated[Frequency, BeforeValidator(lambda word: str(word).strip().lower())] = "run"


class CrawlSettings(StageSettings):
    # Its other keys are options for every site.
    model_config = ConfigDict(extra="allow")

    nodes: StringList = []


class TrainSettings(StageSettings):
    method: str = "default"
    from_scratch: bool = False
    weak_labels: bool = False
    encoder: str | None = None
    seed: int = Field(0, ge=0)
    held_out: float = Field(0.2, gt=0, le=0.5)


class EvaluateSettings(StageSettings):
    methods: StringList = []


class ReconstructSettings(StageSettings):
    top_k: int = Field(1, ge=1, le=10)
    min_confidence: float = Field(0.0, ge=0, le=1)
    scheduler: str | None = None


class PublishSettings(StageSettings):
    license: str | None = None
    format: StringList = ["parquet"]
    split_by: str | None = None
    links: str = "true"
    name: str | None = None
    url: str | None = None
    creator: str | None = None
    keep_names: bool = False
    keep_columns: StringList = []
    # None leaves the default of `publish`.
    article_chars: int | None = Field(None, ge=20)
    max_turns: int | None = Field(None, ge=2)
    max_chars: int | None = Field(None, ge=20)


class ReportSettings(StageSettings):
    real_names: bool = False


class RecipeFile(TomlTable):
    folder: str | None = Field(None, min_length=1)
    dataset: str | None = Field(None, min_length=1)
    permitted: StringList = []
    sites: list[SiteTable] = []


# In the order in which they run.
STAGE_SETTINGS: dict[str, type[StageSettings]] = {
    "crawl": CrawlSettings,
    "validate": StageSettings,
    "train": TrainSettings,
    "evaluate": EvaluateSettings,
    "reconstruct": ReconstructSettings,
    "publish": PublishSettings,
    "report": ReportSettings,
}
