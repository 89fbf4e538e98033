import pytest


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    """Write a file, byte for byte, in a folder of its own."""

    def save(name, content):
        path = tmp_path_factory.mktemp("import") / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
