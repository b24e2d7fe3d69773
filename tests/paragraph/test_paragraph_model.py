from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from tiny import CPU
from tiny_paragraphs import first_gradients, trainer_with

from alsonet.paragraph.batches import event_snippets, gather_events
from alsonet.paragraph.blocks import Block, SetPool, above_average
from alsonet.paragraph.corpus import EventText
from alsonet.paragraph.network import ParagraphModel
from alsonet.paragraph.training import fit_paragraphs
from alsonet.store.corpus import BOS, EOS, FIRST_WORD, PAD
from alsonet.training.distributed import Share
from scripts.trial_trainings import EVENT_COUNTS, STREAMS

VIDEO_SLOTS = 6
SWITCHES = [{}, {"select_members": True}, {"action_weight": None}]


def network_and_events(names=None, **switches):
    trainer = trainer_with(**switches)
    videos = {name: trainer.corpus.train[name] for name in names or trainer.corpus.train}
    return trainer.network, gather_events(videos, trainer.features, trainer.job.network, CPU)


def states(network, events):
    return network(events, network.encode(events))


def changed(before, after):
    return (before - after).abs().amax(-1) > 1e-5


@pytest.mark.parametrize("switches", SWITCHES)
def test_no_word_sees_a_later_word_or_event(switches):
    network, events = network_and_events(["v2"], **switches)
    before = states(network, events)
    for event, place in (events.text != PAD).nonzero().tolist():
        text = events.text.clone()
        text[event, place] = FIRST_WORD + (text[event, place] == FIRST_WORD)
        moved = changed(before, states(network, replace(events, text=text)))
        assert not moved[:event].any()
        assert not moved[:, : VIDEO_SLOTS + place].any()  # the video slots among them
        assert moved[event, VIDEO_SLOTS + place]
    for event in range(4):
        slots = events.slots.clone()
        slots[event, 0] = (slots[event, 0] + 1) % slots.max()
        moved = changed(before, states(network, replace(events, slots=slots))).any(-1)
        assert not moved[:event].any()
        assert moved[event : event + 2].all()


def test_without_memory_each_event_stands_alone():
    network, events = network_and_events(["v2"], memory=False)
    backwards = replace(events, slots=events.slots.flip(0), text=events.text.flip(0))
    torch.testing.assert_close(states(network, backwards).flip(0), states(network, events))


@pytest.mark.parametrize("switches", SWITCHES)
def test_a_video_is_not_changed_by_longer_ones_or_more_agents_in_its_batch(switches):
    network, events = network_and_events(**switches)
    alone = [network_and_events([f"v{n}"], **switches)[1] for n in range(len(EVENT_COUNTS))]
    expected = torch.cat([states(network, each) for each in alone])
    torch.testing.assert_close(states(network, events), expected, rtol=1e-4, atol=1e-4)
    assert torch.equal(network.write(events), torch.cat([network.write(each) for each in alone]))


@pytest.mark.parametrize("switches", SWITCHES)
@pytest.mark.parametrize("seed", range(3))
def test_writing_is_greedy_and_remembers_its_own_words(switches, seed):
    network, events = network_and_events(seed=seed, **switches)
    network.head[-1].bias.data[EOS] += 0.7
    text = network.write(events)
    assert torch.equal(text, network.write(replace(events, text=events.text.flip(0))))
    logits = network.head(states(network, replace(events, text=text))[:, VIDEO_SLOTS:])
    logits[..., [n for n in range(FIRST_WORD) if n != EOS]] = -torch.inf
    logits[:, 0, EOS] = -torch.inf
    for written, greedy in zip(text.tolist(), logits.argmax(-1).tolist(), strict=True):
        words = greedy[: [*greedy[:5], EOS].index(EOS)]
        assert written == [BOS, *words, EOS, *[PAD] * (5 - len(words))]


def test_a_block_is_torchs_own_post_norm_layer():
    block = Block(trainer_with().job.network)
    layer = torch.nn.TransformerEncoderLayer(16, 2, 16, 0, "gelu", batch_first=True)
    for kind in ("weight", "bias"):
        joined = torch.cat([getattr(block.query, kind), getattr(block.key_value, kind)])
        getattr(layer.self_attn, f"in_proj_{kind}").data = joined
    layer.self_attn.out_proj = block.output
    layer.linear1, _, layer.linear2 = block.feed_forward
    x = torch.randn(3, 5, 16)
    torch.testing.assert_close(block(x), layer(x))


def test_a_set_keeps_its_above_average_members_and_an_empty_one_gives_zero():
    members = torch.tensor([[[3.0, 4], [0, 1], [4, 3], [90, 0]]] * 2)
    present = torch.tensor([[True, True, True, False], [False] * 4])
    kept = above_average(torch.tensor([[-3.0, -4]] * 2), members, present)
    assert kept.tolist() == [[False, True, False, False], [False] * 4]  # norms 0, 4.2 and 1.4
    pool = SetPool(trainer_with(select_members=True).job.network)
    assert not pool(torch.randn(2, 16), torch.randn(2, 4, 16), present)[1].any()


def test_the_losses_match_a_plain_account():
    trainer = trainer_with()
    objective, network = trainer.objective, trainer.trained
    batch = trainer.batch(np.arange(5), 0, 0, Share(5))
    encoded = network.encode(batch.events)
    found, caption, pooled = network(batch.events, encoded), 0, []
    for row, text, present in zip(found, batch.events.text, encoded.present, strict=True):
        pooled.append(row[:VIDEO_SLOTS][present].mean(0))
        for state, target in zip(row[VIDEO_SLOTS:], text[text != PAD][1:], strict=False):
            log_probs = network.head(state).log_softmax(-1)
            caption -= 0.9 * log_probs[target] + 0.1 * log_probs.mean()
    projected = objective.contrast.project(torch.stack(pooled))
    logits = F.cosine_similarity(projected[:, None], batch.sentences, dim=-1) / 0.07
    own = torch.arange(len(logits))
    contrastive = sum(F.cross_entropy(x, own, reduction="sum") for x in (logits, logits.T)) / 2
    losses = objective(batch)
    torch.testing.assert_close(losses["caption"], caption / 5)
    torch.testing.assert_close(losses["contrastive"], contrastive / 5)
    torch.testing.assert_close(
        losses["total"], (caption + contrastive) / 5 + 0.7 * losses["action"]
    )


@pytest.mark.parametrize("streams", [STREAMS, *([stream] for stream in STREAMS[:4])])
def test_any_stream_serves_alone_and_every_weight_trains(streams):
    gradients = first_gradients(trainer_with(streams=streams))
    assert all(gradient.isfinite().all() for gradient in gradients.values())
    idle = {name.rpartition(".")[0] for name, gradient in gradients.items() if not gradient.any()}
    # Attention over a single stream has nothing to choose, so its query learns nothing.
    assert idle <= ({"network.encoder.block.query"} if len(streams) == 1 else set())


def test_the_rate_rises_and_falls_and_the_kept_weights_are_an_average():
    trainer = trainer_with(train={"epochs": 10, "batch_size": 1, "learning_rate": 0.9})
    rates = [trainer.learning_rate(*divmod(step, 5)) for step in (0, 4, 5, 49)]
    assert rates == pytest.approx([0.09, 0.81, 0.89, 0.01])
    average = trainer.trained.markers.detach().clone()
    for step, _ in enumerate(trainer.run_epoch(0)):
        decay = (1 + step) / (10 + step)
        average = decay * average + (1 - decay) * trainer.trained.markers.detach()
    torch.testing.assert_close(trainer.network.markers, average)


def test_a_resumed_and_saved_model_is_the_unbroken_one(tmp_path, monkeypatch):
    def trainer():
        return trainer_with(
            train={"epochs": 3, "batch_size": 2, "learning_rate": 0.01}, dropout=0.2
        )

    expected, expected_history = fit_paragraphs("x", trainer())
    stopped = trainer()
    stopped.epochs = 1
    fit_paragraphs("x", stopped, tmp_path / "state.pt")
    model, history = fit_paragraphs("x", trainer(), tmp_path / "state.pt")
    model.save(tmp_path / "model")
    assert history == expected_history
    loaded = ParagraphModel.load(tmp_path / "model").network
    torch.testing.assert_close(loaded.state_dict(), expected.network.state_dict(), rtol=0, atol=0)


@given(st.floats(0, 1), st.floats(0, 1), st.integers(2, 100), st.integers(2, 98))
def test_an_event_takes_the_snippets_that_it_overlaps(one, other, snippets, most):
    start, end = sorted([one, other])
    event = EventText(number=0, start=start, end=end, sentence="", tokens=[], verbs=[])
    found = event_snippets(event, snippets, most).tolist()
    overlapped = [
        n for n in range(snippets) if min(n + 1, end * snippets) - max(n, start * snippets) > 1e-6
    ]
    assert found == sorted(set(found) & set(range(snippets)))
    assert len(found) == min(most, max(2, len(overlapped)))
    assert set(found) <= set(overlapped) if len(overlapped) >= 2 else set(found) >= set(overlapped)


def test_the_predictors_loss_trains_nothing_but_the_predictor():
    light, heavy = (first_gradients(trainer_with(action_weight=weight)) for weight in (0, 9))
    changed = {name for name in light if not torch.equal(light[name], heavy[name])}
    assert changed and all("action_predictor" in name for name in changed)
