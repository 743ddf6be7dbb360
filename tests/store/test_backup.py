from concurrent.futures import ThreadPoolExecutor

from tests.support.api import Problem, ok
from tests.support.server import Server, regretless


def test_a_backup_taken_under_load_restores_whole(tmp_path):
    restored = tmp_path / "restored"
    restored.mkdir()
    with Server(tmp_path) as server, ThreadPoolExecutor(1) as pool:
        problem = Problem(server.http, "p").create()
        problem.play(lambda n, _: {"loss": n % 2}, 100, step=10)
        backing_up = pool.submit(regretless, "backup", restored / "regretless.db", cwd=tmp_path)
        played = 100
        while not backing_up.done():
            played += len(problem.play(lambda n, _: {"loss": n % 2}, 10, step=10, first=played))
        assert backing_up.result().returncode == 0
        original = problem.log()
    assert [path.name for path in restored.iterdir()] == ["regretless.db"]

    with Server(restored) as server:
        problem = Problem(server.http, "p")
        applied = [row for row in problem.log() if row["status"] == "applied"]
        assert applied == original[: len(applied)]
        assert 100 <= len(applied) == problem.get()["learned"]
        assert ok(problem.feedback(problem.select(), loss=1))["status"] == "applied"


def test_a_backup_never_overwrites_and_never_copies_nothing(tmp_path):
    assert "no database" in regretless("backup", "copy.db", cwd=tmp_path).stderr
    regretless("migrate", cwd=tmp_path)
    (tmp_path / "copy.db").write_text("precious")
    assert "already exists" in regretless("backup", "copy.db", cwd=tmp_path).stderr
    assert (tmp_path / "copy.db").read_text() == "precious"
