from hypothesis import given
from hypothesis import strategies as st

from alsonet.data.sampling import most_varied


@given(st.lists(st.integers(0, 5), min_size=1, max_size=60), st.integers(0, 8))
def test_every_subject_is_taken_before_any_is_repeated(subjects, count):
    captions = [[f"The thing{n} does{n} it{n}."] for n in subjects]
    chosen = most_varied(captions, count)
    assert chosen == sorted(set(chosen)) and len(chosen) == min(count, len(subjects))
    if len(set(subjects)) <= count:
        assert {subjects[place] for place in chosen} == set(subjects)
