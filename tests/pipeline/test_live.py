import subprocess

from dvc.repo import Repo

from stages import train as live


def test_dvc_shows_a_running_trainings_curves_and_nothing_stays(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commit = "git -c user.name=t -c user.email=t@example.org commit -q --allow-empty -m start"
    subprocess.run(f"git init -q && {commit} --no-gpg-sign", shell=True, check=True)
    Repo.init().close()
    history = [{"epoch": epoch, "total": 9 - epoch} for epoch in (1, 2, 3)]
    curves = live.LiveCurves("mine", "ar")
    curves.update(history[:1])
    assert not live.FOLDER.exists()

    monkeypatch.setattr(live, "SHORTEST_WATCHED", 0)
    curves.update(history[:2])
    curves.update(history)
    with Repo() as repo:
        (shown,) = repo.plots.show()["workspace"]["sources"]["data"].values()
    assert [(int(p["step"]), int(p["total"])) for p in shown["data"]] == [(1, 8), (2, 7), (3, 6)]
    curves.close()
    assert not live.FOLDER.exists()
