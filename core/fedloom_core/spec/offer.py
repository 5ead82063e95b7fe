"""`node.toml`: the datasets that a node's owner offers, to whom, and on what conditions."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from fedloom_core.spec.job import AnyCase, Keyword, Override
from fedloom_core.spec.online import Online
from fedloom_core.spec.reading import Reading, is_url, one_or_several
from fedloom_core.spec.settings import Settings, read_toml

NODE_FILE = "node.toml"
THREADS = "threads"
LOWERING_A_GUARD = f"Only its owner can lower this guard: in {NODE_FILE}, or with `run --guard`"


class Guards(Settings):
    """Limits that protect this dataset. Only its owner can change them; docs/threat-model.md."""

    min_rows: int = Field(200, ge=1)
    rows_per_column: float = Field(10, ge=0)
    class_rows_per_column: float = Field(4, ge=0)
    min_category_rows: int = Field(10, ge=1)
    max_leverage: float = Field(0.9, gt=0, le=1)
    min_columns: int = Field(2, ge=1)
    rows_per_guest_column: float = Field(2, ge=0)
    local_trees: int = Field(3, ge=0)
    min_leaf_rows: int = Field(20, ge=1)
    min_bin_rows: int = Field(10, ge=1)


class Offer(Reading):
    """Its settings for reading hold, whatever a job says."""

    path: Path | None = None  # may come from the command line instead
    url: str | None = Field(None, repr=False)  # PostgreSQL's, in place of a path
    query: str | None = None
    loader: str | None = None  # module:function, in place of a path
    members: list[str] | None = None  # None: the whole federation
    algorithms: list[Keyword] | None = None  # None: all
    jobs_per_day: int | None = Field(None, ge=0)  # for each member that submits
    leave: list[str] = Field(default_factory=list)
    ask: Annotated[Literal["leave", "always", "never"], AnyCase] = "leave"  # when to ask the owner
    # What jobs may use each column for. Where one is not given, the job says.
    id: Annotated[str | list[str], BeforeValidator(one_or_several)] | None = None
    labels: list[str] | None = None  # these are never features
    features: list[str] | None = None
    bins: dict[str, Override] = Field(default_factory=dict)  # for scorecards, by column
    guards: Guards = Field(default_factory=lambda: Guards.model_validate({}))

    @model_validator(mode="before")
    @classmethod
    def _file_or_server(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        given = {("url" if is_url(v) and k == "path" else k): v for k, v in given.items()}
        for key in [k for k, v in given.items() if str(k).lower() == "url" and isinstance(v, str)]:
            url = given.pop(key).strip()
            if sqlite := re.fullmatch(r"sqlite3?:///(.+)", url, re.IGNORECASE):
                given["path"] = sqlite[1]
            elif server := re.fullmatch(r"postgres(?:ql)?(?:\+\w+)?(://.*)", url, re.IGNORECASE):
                given["url"] = f"postgresql{server[1]}"
            else:
                raise ValueError("a database's URL must start with postgresql:// or sqlite:///")
        return given

    @model_validator(mode="after")
    def _a_server_has_a_query(self) -> Self:
        if self.url and (self.path or self.loader or not self.query):
            raise ValueError("a database's URL goes with a `query`, and with no `path` or `loader`")
        return self


class Offers(Settings):
    """All of the file."""

    data: dict[str, Offer] = Field(default_factory=dict)
    models: dict[str, str] = Field(default_factory=dict)  # module:function, by name
    code: Path = Path()  # where modules are looked for, beside those installed
    device: str | None = None  # in place of the job's
    max_jobs: int = Field(4, ge=1, le=1000)  # at once; more wait their turn
    executor: str = THREADS  # or the address of this party's own Ray cluster
    online: Online | None = None

    @field_validator("executor")
    @classmethod
    def _threads_or_a_cluster(cls, given: str) -> str:
        if (given := given.strip()).lower() == THREADS:
            return THREADS
        if not re.fullmatch(r"ray://([\w.-]+|\[[\da-fA-F:]+\]):\d{1,5}", given):
            raise ValueError(f'should be "{THREADS}", or an address such as "ray://head:10001"')
        return given

    def granting(self, leaves: list[str]) -> Offers:
        """For one job that the owner has approved."""
        data = {n: o.model_copy(update={"leave": o.leave + leaves}) for n, o in self.data.items()}
        return self.model_copy(update={"data": data})

    @classmethod
    def load(cls, folder: Path, given: Mapping[str, Path]) -> Offers:
        """With the paths that were `given` on the command line."""
        file = folder / NODE_FILE
        offers = cls.parse(read_toml(file) if file.exists() else {}, str(file))
        listed = offers.data
        paths = {name: folder / o.path.expanduser() for name, o in listed.items() if o.path}
        data = {name: offer for name, offer in listed.items() if offer.loader or offer.url} | {
            name: listed.get(name, Offer()).model_copy(update={"path": path.resolve(), "url": None})
            for name, path in {**paths, **given}.items()
        }
        return offers.model_copy(update={"data": data, "code": (folder / offers.code).resolve()})
