from alsonet.evaluation import timing


def test_tasks_take_turns_and_the_round_that_warms_up_does_not_count(monkeypatch):
    clock, order, costs = [0], [], {"a": iter([99, 1, 2, 9]), "b": iter([99, 5, 5, 5])}
    monkeypatch.setattr(timing, "_now", lambda: clock[0])

    def work(name):
        order.append(name)
        clock[0] += next(costs[name])

    found = timing.median_seconds({name: [lambda name=name: work(name)] for name in "ab"}, 3)
    assert ("".join(order), found["a"].tolist(), found["b"].tolist()) == ("ab" * 4, [2], [5])
