import shutil

import pytest

from tests.support.daemon import git, make_repo

FACT = "The cache is flushed hourly."


def test_worktrees_subfolders_and_a_moved_checkout_share_memory(talaria):
    repo = talaria.repo
    talaria.add(FACT)
    (repo / "a" / "b").mkdir(parents=True)
    git(repo, "worktree", "add", "-q", repo.with_suffix(".tree"))
    assert (
        talaria.contents(cwd=repo / "a" / "b")
        == talaria.contents(cwd=repo.with_suffix(".tree"))
        == [FACT]
    )
    assert talaria.contents(cwd=repo.rename(repo.with_suffix(".moved"))) == [FACT]
    assert talaria.contents(cwd=make_repo(repo)) == []


def test_a_new_repository_at_a_deleted_ones_path_starts_empty(talaria):
    talaria.add(FACT)
    shutil.rmtree(talaria.repo)
    assert talaria.contents(cwd=make_repo(talaria.repo)) == []


def test_folders_of_one_name_are_apart(talaria):
    talaria.add(FACT, cwd=talaria.new_repo("one/api"))
    assert talaria.contents(cwd=talaria.new_repo("two/api")) == []


def test_clones_meet_through_any_form_of_their_remote(talaria):
    talaria.add(FACT)
    talaria.op("pause")
    git(talaria.repo, "remote", "add", "origin", "git@example.com:Team/shop.git")
    assert talaria.op("status")["paused"]
    for url in (
        "https://me:hunter2@example.com/team/shop",
        "ssh://git@example.com:2222/team/shop.git/",
    ):
        clone = talaria.new_repo()
        git(clone, "remote", "add", "origin", url)
        assert talaria.contents(cwd=clone) == [FACT]
    other = talaria.new_repo()
    git(other, "remote", "add", "origin", "git@example.com:team/blog.git")
    assert talaria.contents(cwd=other) == []


def test_gaining_a_known_remote_loses_no_memory(talaria):
    second = talaria.new_repo()
    talaria.add(FACT)
    talaria.add("Mine alone.", cwd=second)
    for repo in (talaria.repo, second):
        git(repo, "remote", "add", "origin", "https://example.com/both.git")
        talaria.op("status", cwd=repo)
    assert (talaria.contents(), talaria.contents(cwd=second)) == ([FACT], ["Mine alone."])


def test_git_init_keeps_a_folders_memory(talaria, tmp_path):
    talaria.add(FACT, cwd=tmp_path)
    git(tmp_path, "init", "-q")
    assert talaria.contents(cwd=tmp_path) == [FACT]


def test_a_repository_at_the_home_folder_is_not_adopted(talaria):
    git(talaria.user_home, "init", "-q")
    one, two = talaria.user_home / "one", talaria.user_home / "two"
    one.mkdir(), two.mkdir()
    talaria.add(FACT, cwd=one)
    assert talaria.contents(cwd=two) == []


def test_binding_joins_or_splits(talaria):
    workspace_id, other = talaria.add(FACT)["workspace_id"], talaria.new_repo()
    talaria.run("workspace", "bind", workspace_id[:8], cwd=other)
    assert talaria.contents(cwd=other) == [FACT]
    (package := talaria.repo / "package").mkdir()
    talaria.run("workspace", "bind", cwd=package)
    assert (talaria.contents(cwd=package), talaria.contents()) == ([], [FACT])
    talaria.run("workspace", "bind", "nothing-like-it", code=7)


def test_a_new_repository_starts_empty_without_gits_own_template(talaria, tmp_path):
    git(tmp_path, "init", "-q", "--template=")
    talaria.add(FACT, cwd=tmp_path)
    git(tmp_path, "commit", "-q", "--allow-empty", "-m", "Start")
    assert talaria.contents(cwd=tmp_path) == [FACT]
    shutil.rmtree(tmp_path / ".git")
    git(tmp_path, "init", "-q", "--template=")
    assert talaria.contents(cwd=tmp_path) == []


@pytest.mark.parametrize(
    "urls",
    [
        ("git@ssh.dev.azure.com:v3/org/team/shop", "https://org@dev.azure.com/org/team/_git/shop"),
        ("ssh://git@example.org:7999/team/shop.git", "https://example.org/scm/team/shop.git"),
        ("/srv/git/shop.git", "file:///srv/git/shop.git/"),
    ],
)
def test_a_hosts_two_addresses_are_one_remote(talaria, urls):
    clones = talaria.repo, talaria.new_repo()
    for clone, url in zip(clones, urls, strict=True):
        git(clone, "remote", "add", "origin", url)
    talaria.add(FACT)
    assert talaria.contents(cwd=clones[1]) == [FACT]


def test_a_binding_covers_repositories_that_are_made_in_it_or_below_it(talaria, tmp_path):
    talaria.op("bind", cwd=tmp_path)
    talaria.add(FACT, cwd=tmp_path)
    assert talaria.contents(cwd=make_repo(tmp_path / "inner")) == [FACT]
    git(tmp_path, "init", "-q")
    assert talaria.contents(cwd=tmp_path) == [FACT]


def test_a_folder_that_cannot_exist_is_still_a_workspace(talaria):
    cwd = "/" + "x" * 400
    assert len({talaria.op("status", cwd=cwd)["workspace_id"] for _ in range(2)}) == 1
