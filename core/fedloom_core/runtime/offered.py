"""Reading an offered table, and choosing its columns within what its owner allows."""

from fedloom_core.data.names import fold
from fedloom_core.data.reader import Ids, read_table
from fedloom_core.data.table import Table
from fedloom_core.errors import FedloomError
from fedloom_core.spec.job import Party
from fedloom_core.spec.offer import NODE_FILE, Offer


def check_uses(party: Party, offer: Offer) -> None:
    """Before the file is read, so that a refusal says nothing of what is in it."""
    features = [*(party.features or []), *filter(None, [party.exposure])]
    for setting, asked, allowed in (
        ("id", [party.id], None if offer.id is None else [offer.id]),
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
    if not offer.path:
        raise FedloomError(f"`{party.data}` is not a file, and this job needs one; name another")
    return read_table(
        offer.path,
        party.id,
        encoding=party.encoding,
        decimal=party.decimal,
        vouched=by_owner or offer.id is not None,
        ids=ids,
        landmark=landmark,
    )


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
