import pytest
from projects import build_and_run, package, run


@pytest.fixture(scope="session")
def prefix(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("package") / "unpacked hère"
    folder.mkdir()
    archive = package(build, folder.parent, "TGZ", "*.tar.gz")
    run("tar", "-xf", archive, "-C", folder, "--strip-components=1")
    return folder


@pytest.fixture(scope="session")
def installed(prefix):
    return build_and_run(prefix.parent / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
