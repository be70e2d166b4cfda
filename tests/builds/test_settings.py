"""Indexes, servers and git as people really set them up."""

import base64
import json
import os
import ssl
import subprocess
from pathlib import Path

import pytest
from repos import Repo, module, package
from world import Project, Server, bisect, need, prs, returns, spans, wheelhound

USES_DEP = "import dep\nvalue = dep.value\n"


def value(*options, code=0):
    done = wheelhound(
        "run", "--package", "pkg", *options, "--", "python", "-c", "import pkg; print(pkg.value())", code=code
    )
    return done.stderr if code else done.stdout.strip()


@pytest.fixture
def public(tmp_path, monkeypatch):
    """The default index."""
    project = Project(tmp_path / "public")
    project.server = Server(project.root)
    monkeypatch.setenv("UV_DEFAULT_INDEX", f"{project.server.url}/index")
    yield project
    project.server.close()


def test_an_undated_index_that_mirrors_a_dependency_leaves_the_others_dated(project, server, public):
    public.release("1", returns(1), name="dep", date="2030-01-01")
    public.release("2", returns(2), name="dep", date="2032-01-01")
    public.release("2", "", name="mirrored", date="2030-01-01")
    for name in ("mirrored", "private"):
        project.release("1", "", name=name)
        (project.index / name / "index.json").unlink()
    needs = "dep\nRequires-Dist: mirrored>=2\nRequires-Dist: private"
    project.release("1.0", USES_DEP, requires=needs, date="2031-01-01")
    assert value(*server.index[2:], "1.0") == "1"


def test_a_login_holds_for_absolute_links_to_its_server(project, server):
    project.release("1.0", returns(1))
    page = project.index / "pkg/index.json"
    listing = json.loads(page.read_text())
    listing["files"][0]["url"] = f"{server.url}/index/pkg/{listing['files'][0]['url']}"
    page.write_text(json.dumps(listing))
    server.login = "Basic " + base64.b64encode(b"ada:hunter22").decode()
    assert value("--index-url", server.url.replace("//", "//ada:hunter22@") + "/index", "1.0") == "1"


def test_pips_extra_index_counts_like_the_default(project, server, public, monkeypatch):
    public.release("0.1", returns(7))
    project.release("1.0", returns(1))
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", f"{server.url}/index")
    assert [value(version) for version in ("0.1", "1.0")] == ["7", "1"]


@pytest.mark.parametrize("status", [401, 403])
def test_a_refused_login_for_a_dependency_is_no_gap(project, server, public, status):
    project.commit(returns(1))
    project.commit(returns(1), requires="dep")
    project.commit(returns(2))
    public.server.fault = lambda path, count: status
    assert "refuses the login" in project.bisect(code=2)


@pytest.mark.parametrize("setting", ["cert = {}", "trusted-host = 127.0.0.1"])
def test_pips_settings_for_tls(project, tmp_path, monkeypatch, setting):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = [
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        "/CN=test",
        "-out",
        cert,
        "-keyout",
        key,
    ]
    extensions = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=critical,CA:FALSE"]
    subprocess.run([need("openssl"), *request, *extensions], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cert, key)
    project.release("1", returns(1), name="dep")
    project.release("1.0", USES_DEP, requires="dep")
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    serving = Server(project.root, context)
    try:
        options = ["--index-url", f"{serving.url}/index", "1.0"]
        assert "certificate" in value(*options, code=3)
        (tmp_path / "pip.conf").write_text("[global]\n" + setting.format(cert))
        monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
        assert value(*options) == "1"
    finally:
        serving.close()


def test_replicas_whose_etags_differ(project, server):
    project.release("1.0", returns(1))
    (wheel,) = project.index.glob("pkg/*.whl")
    server.fault = lambda path, count: os.utime(wheel, (count, count))
    assert value(*server.index[2:], "1.0") == "1"


def test_uvs_own_settings_do_not_change_the_form_of_pins(project, server, monkeypatch):
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    (Path.home() / ".config/uv").mkdir(parents=True)
    (Path.home() / ".config/uv/uv.toml").write_text(
        "[pip]\ngenerate-hashes = true\nrequire-hashes = true\nuniversal = true"
    )
    for version in ("1", "2"):
        project.release(f"{version}.0", returns(version), requires="iniconfig")
    assert spans(bisect(*server.index, "--good", "1.0")) == [("regression", "1.0", "2.0")]


@pytest.mark.parametrize(("theirs", "default"), [("sha256", "sha1"), ("sha1", "sha256")])
def test_either_hash_of_git_and_bare_repositories_only_when_explicit(tmp_path, monkeypatch, theirs, default):
    monkeypatch.setenv("GIT_DEFAULT_HASH", theirs)
    repo = Repo(tmp_path).grow(tree=lambda i: package(module(i)), tag=None)
    monkeypatch.setenv("GIT_DEFAULT_HASH", default)
    repo.git("config", "--global", "safe.bareRepository", "explicit")
    repo.git("clone", "-q", "--bare", ".", str(tmp_path / "bare.git"))
    for location in (repo.path.as_uri(), tmp_path / "bare.git"):
        assert prs(repo.bisect("--build", "--repo", location)) == [[103]]
