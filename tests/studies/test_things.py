from studies.things import named_things


def test_things_are_counted_as_by_hand():
    captions = [
        "a man is playing a guitar",
        "a dog is holding a guitar",
        "a woman rides a horse",
        "",
    ]
    references = [["A man plays."], ["A dog is holding a stick."], ["A horse."], ["Nothing."]]
    figures, thing = named_things([tuple(each.split()) for each in captions], references)
    assert (thing, figures.pop("actions_right")) == ("guitar", 100 / 3)
    assert figures == {
        "things_right": 50,
        "things_a_caption": 1,
        "different_things": 3,
        "most_invented_share": 50,
    }
