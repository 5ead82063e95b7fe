"""Reading an offered table, and choosing its columns within what its owner allows."""

from fedloom_core.data.names import fold
from fedloom_core.data.reader import Ids, read_table
from fedloom_core.data.table import Table
from fedloom_core.data.text import format_of
from fedloom_core.errors import FedloomError
from fedloom_core.spec.job import Party
from fedloom_core.spec.offer import NODE_FILE, Offer
from fedloom_core.spec.reading import id_columns


def check_uses(party: Party, offer: Offer) -> None:
    """Before the file is read, so that a refusal says nothing of what is in it."""
    features = [*(party.features or []), *filter(None, [party.exposure])]
    # Some of an id's columns would be another, coarser id.
    offered_id = None if offer.id is None else [" + ".join(sorted(map(fold, id_columns(offer.id))))]
    asked_id = " + ".join(sorted(party.id_columns, key=fold))
    for setting, asked, allowed in (
        ("id", [asked_id], offered_id),
        ("labels", filter(None, [party.label]), offer.labels),
        ("features", features, offer.features),
    ):
        for name in asked:
            is_label = setting == "features" and _is_among(name, offer.labels)
            if is_label or (allowed is not None and not _is_among(name, allowed)):
                raise FedloomError(
                    f"column `{name}` of `{party.data}` is not offered for that use; name "
                    f"another, or have its owner change `{setting}` in {NODE_FILE}"
                )


def read_offered(
    party: Party, offer: Offer, by_owner: bool, ids: Ids = "unique", landmark: str | None = None
) -> Table:
    if not (source := offer.path or offer.url):
        raise FedloomError(f"`{party.data}` is not a file, and this job needs one; name another")
    # With these, another member could rename a withheld column, or read a withheld sheet.
    for setting in ("columns", "sheet"):
        if not by_owner and setting in party.reading and setting not in offer.reading:
            raise FedloomError(
                f"only the owner of `{party.data}` can set `{setting}`; "
                f"have it set under that dataset in {NODE_FILE}"
            )
    return read_table(
        source,
        party.id,
        query=offer.query,
        vouched=by_owner or offer.id is not None,
        ids=ids,
        landmark=landmark,
        label=party.label,
        **(party.reading | offer.reading),
    )


def for_scoring(party: Party, offer: Offer) -> Offer:
    """The training's `sheet` does not carry over to a workbook that has only one."""
    if party.sheet and not offer.sheet and offer.path and format_of(offer.path) == "workbook":
        from fedloom_core.data.workbook import sheet_names

        if len(names := sheet_names(offer.path)) == 1:
            return offer.model_copy(update={"sheet": names[0]})
    return offer


def feature_names(table: Table, party: Party, offer: Offer) -> list[str]:
    special = [table.find(name) for name in (party.label, party.exposure) if name is not None]
    if not set(special) <= set(table.names):
        raise FedloomError("the `id` column cannot also be the label or exposure; name another")
    labels = [name for name in table.names if _is_among(name, offer.labels)]
    left_out = {*special, *labels, *map(table.find, party.exclude)}
    listed = offer.features if party.features is None else party.features
    asked = table.names if listed is None else list(map(table.find, listed))
    return [name for name in dict.fromkeys(asked) if name in table.names and name not in left_out]


def _is_among(name: str, names: list[str] | None) -> bool:
    return fold(name) in map(fold, names or [])
