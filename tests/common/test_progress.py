from alsonet.common.progress import Progress


def test_a_log_gets_a_whole_line_now_and_then_and_none_for_short_work(capsys, monkeypatch):
    assert list(Progress(range(9), "short")) == list(range(9))
    clock = [0]
    monkeypatch.setattr("tqdm.std.time", lambda: clock[0])
    for _ in Progress(range(100), "long"):
        clock[0] += 1
    assert capsys.readouterr().err.splitlines() == [
        "long: 30 of 100, 00:30 so far and about 01:10 left",
        "long: 60 of 100, 01:00 so far and about 00:40 left",
        "long: 90 of 100, 01:30 so far and about 00:10 left",
    ]
