import pytest

from fedloom_core.data.reader import read_table
from fedloom_core.errors import FedloomError


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """The table in a file with the given text or bytes."""
    path = tmp_path_factory.mktemp("data") / "private-name.csv"

    def read(content, id_column="id", **settings):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, id_column, **settings)

    return read


@pytest.fixture(scope="session")
def table_of(read):
    """A table with the given columns, whose first row is on line 2."""

    def table_of(separator=";", decimal=None, **columns):
        rows = [("id", *columns)]
        rows += [(f"C{i}", *row) for i, row in enumerate(zip(*columns.values(), strict=True))]
        lines = (separator.join(f'"{cell}"' for cell in row) for row in rows)
        return read("\n".join(lines), decimal=decimal)

    return table_of


@pytest.fixture(scope="session")
def refusal():
    """The error that a call raises, whose message must not hold the file's name."""

    def refusal(function, *args, **kwargs):
        with pytest.raises(FedloomError) as caught:
            function(*args, **kwargs)
        assert "private-name" not in caught.value.message
        return caught.value

    return refusal
