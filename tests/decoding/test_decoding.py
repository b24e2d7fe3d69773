"""The decoders against the plain reference, and their invariants."""

from dataclasses import replace
from functools import cache
from itertools import groupby, pairwise

import numpy as np
import pytest
import reference
import torch
from tiny import CPU, NETWORK, SHAPE, TEACHER_JOB, exported, job_with

from alsonet.captioning.benchmark import lifelike_model
from alsonet.data.synthetic import synthetic_dataset
from alsonet.decoding.loaded import attention_by_stream, plain_generator
from alsonet.decoding.passes import teacher_log_probs
from alsonet.decoding.settings import DecodeSettings
from alsonet.decoding.verbs import ChosenVerb
from alsonet.model.packing import pack
from alsonet.store.corpus import BOS, EOS, FIRST_WORD, PAD, SPECIAL_TOKENS, UNK
from alsonet.training.trainer import build_network, caption_clips

PARALLEL = ["npd", "mp", "ef", "l2r", "mp-npd", "ef-npd", "l2r-npd"]


@cache
def model_and_clips(seed=0, layers=1):
    """Random weights that give each clip its own lengths, masks and endings."""
    corpus, features = synthetic_dataset(SHAPE, seed)
    network = NETWORK.model_copy(update={"layers": layers})
    model = lifelike_model(job_with(seed=seed, network=network), corpus, features, CPU)
    with torch.no_grad():
        model.network.length_predictor[-1].weight.normal_(0, 8)
        model.teacher.decoder.to_logits.weight[EOS] *= 2
        for network in (model.network, model.teacher):
            network.decoder.to_logits.weight[UNK] *= 5  # a special token that would often win
    return model, features.take(list(corpus.test), 3)


def one_clip(clips, number):
    return {name: rows[number : number + 1] for name, rows in clips.items()}


def tensors(clips):
    return {name: torch.tensor(rows).float() for name, rows in clips.items()}


@torch.no_grad()
@pytest.mark.parametrize("decoder", [*PARALLEL, "beam"])
@pytest.mark.parametrize(("seed", "layers"), [(0, 1), (1, 1), (0, 3)])
def test_captions_match_the_plain_reference(decoder, seed, layers):
    model, clips = model_and_clips(seed, layers)
    settings = DecodeSettings(alpha=1 + 0.35 * seed, words_per_pass=1 + seed)
    generator = model.generator(settings)
    for number, caption in enumerate(generator.generate(clips, decoder)):
        clip = tensors(one_clip(clips, number))
        if decoder == "beam":
            tokens = reference.beam_caption(model.teacher, clip, settings)
        else:
            tokens, _ = reference.parallel_caption(
                model.network, model.teacher, clip, decoder, settings
            )
        assert caption.words == generator.vocabulary.decode(tokens)


@pytest.mark.parametrize("decoder", [*PARALLEL, "beam"])
def test_a_caption_does_not_depend_on_its_batch_and_holds_no_special_token(decoder):
    model, clips = model_and_clips()
    generator = model.generator()
    together = generator.generate(clips, decoder)
    assert len({caption.words for caption in together}) > 1
    for number, caption in enumerate(together):
        (alone,) = generator.generate(one_clip(clips, number), decoder)
        assert alone.words == caption.words
        assert alone.probabilities == pytest.approx(caption.probabilities, abs=1e-5)
        assert caption.words and not set(caption.words) & set(SPECIAL_TOKENS)


def traces(decoder):
    """For each clip: its template's masked places, and the places that each later pass wrote."""
    model, clips = model_and_clips()
    for number in range(SHAPE.held_out_clips):
        (caption,) = model.generator().generate(one_clip(clips, number), decoder, record=True)
        states = [*caption.earlier_passes, caption]
        entries = [list(zip(s.words, s.probabilities, strict=True)) for s in states]
        written = [
            [place for place in range(len(new)) if new[place] != old[place]]
            for old, new in pairwise(entries)
        ]
        masks = [place for place, word in enumerate(states[0].words) if word == "<mask>"]
        yield states, masks, written


def test_npd_fills_the_masks_in_one_pass_and_touches_nothing_else():
    found = list(traces("npd"))
    assert any(0 < len(masks) < len(states[0].words) for states, masks, _ in found)
    for _, masks, written in found:
        assert written in ([masks], []) and bool(written) >= bool(masks)


def test_mask_predict_rewrites_only_the_least_confident_shares():
    for states, masks, written in traces("mp"):
        assert len(written) == 4 + bool(masks)
        for sixths, before, places in zip((4, 3, 2, 1), states[-5:-1], written[-4:], strict=True):
            count = max(1, len(before.words) * sixths // 6)
            assert set(places) <= set(np.argsort(before.probabilities)[:count])


@pytest.mark.parametrize("decoder", ["ef", "l2r"])
def test_one_mask_a_pass_and_then_the_templates_words_once(decoder):
    for states, masks, written in traces(decoder):
        template_words = set(range(len(states[0].words))) - set(masks)
        assert len(written) == len(masks) + bool(template_words)
        order = [place for (place,) in written[: len(masks)]]
        assert (order if decoder == "l2r" else sorted(order)) == masks
        assert all(set(places) <= template_words for places in written[len(masks) :])


@pytest.mark.parametrize("decoder", PARALLEL)
def test_only_the_npd_forms_ask_the_teacher(decoder):
    model, clips = model_and_clips()
    generator, calls = model.generator(), []
    rescore = generator.passes.rescore
    generator.passes = replace(generator.passes, rescore=lambda *x: calls.append(1) or rescore(*x))
    generator.generate(clips, decoder)
    assert len(calls) == decoder.endswith("npd")


@torch.no_grad()
@pytest.mark.parametrize("seed", range(5))
def test_the_teacher_cannot_see_ahead(seed):
    corpus, features = synthetic_dataset(SHAPE)
    teacher = build_network(TEACHER_JOB, corpus, features, None).eval()
    memory = teacher.encode(tensors(features.take(["train0"], 3))).memory
    rng = np.random.default_rng(seed)
    tokens, cut = rng.integers(FIRST_WORD, 15, (1, 1, 8)), rng.integers(1, 8)
    changed = tokens + (np.arange(8) >= cut)
    before, after = (
        teacher.decoder(memory, pack(t, t != PAD, 1, CPU, causal=True)) for t in (tokens, changed)
    )
    torch.testing.assert_close(before[:cut], after[:cut])
    assert not torch.allclose(before[cut], after[cut])


@torch.no_grad()
@pytest.mark.parametrize("seed", range(10))
def test_rescoring_shared_beginnings_changes_no_probability(seed):
    model, clips = model_and_clips()
    rng, clip = np.random.default_rng(seed), tensors(one_clip(clips, seed))
    tokens = rng.integers(FIRST_WORD, FIRST_WORD + 2, (1, 6, 7))
    tokens[np.arange(7) >= rng.integers(1, 8, (1, 6, 1))] = PAD
    found = teacher_log_probs(model.generator().clips(one_clip(clips, seed)), tokens)
    for candidate, scores in zip(tokens[0], found[0], strict=True):
        words = candidate[candidate != PAD].tolist()
        expected = reference.clip_scorer(model.teacher, clip)([BOS, *words[:-1]])
        np.testing.assert_allclose(
            scores[: len(words)], expected[range(len(words)), words], atol=1e-5
        )


@pytest.mark.parametrize(("seed", "layers"), [(0, 1), (1, 1), (2, 1), (0, 2)])
def test_validation_writes_what_npd_and_beam_write(seed, layers):
    model, clips = model_and_clips(seed, layers)
    corpus, features = synthetic_dataset(SHAPE, seed)
    networks = {"npd": (model.network, model.teacher), "beam": (model.teacher, None)}
    for decoder, (network, teacher) in networks.items():
        found = caption_clips(network, list(corpus.test), teacher, features, corpus.vocabulary)
        assert found == [each.text for each in model.generator().generate(clips, decoder)]


@torch.no_grad()
@pytest.mark.parametrize("layers", [1, 2])
def test_attention_is_shared_out_among_the_streams(layers):
    model, clips = model_and_clips(0, layers)
    template = [model.config.words[0], "<mask>", model.config.words[1]]
    found = attention_by_stream(model, one_clip(clips, 0), template)
    assert sum(each.sum(-1) for each in found.values()) == pytest.approx([1, 1, 1])


def test_prepacking_leaves_the_model_trainable_and_the_captions_alone():
    model, clips = model_and_clips()
    tuned = model.generator()
    plain = plain_generator(model.network, model.teacher, tuned.vocabulary, tuned.settings)
    assert [c.words for c in tuned.generate(clips)] == [c.words for c in plain.generate(clips)]
    assert isinstance(model.network.decoder.layers[0].expand, torch.nn.Linear)


@pytest.mark.parametrize("layers", [1, 2])
def test_the_exported_passes_write_the_same_at_any_batch_size(layers, tmp_path):
    model, clips = model_and_clips(0, layers)
    model.save(tmp_path / "model")
    own, other = model.generator(), exported(tmp_path / "model")
    chosen = [ChosenVerb(1, (FIRST_WORD, FIRST_WORD + 3))]
    for batch in (clips, one_clip(clips, 1)):
        for decoder, verbs in [("beam", []), ("npd", chosen), *((each, []) for each in PARALLEL)]:
            found = (each.generate(batch, decoder, verbs=verbs) for each in (own, other))
            for expected, caption in zip(*found, strict=True):
                assert caption.words == expected.words
                assert caption.probabilities == pytest.approx(expected.probabilities, abs=1e-4)


def test_dropping_repeats_keeps_the_first_word_of_each_run_and_changes_nothing_else():
    model, clips = model_and_clips()
    plain = model.generator().generate(clips, "npd")
    dropped = model.generator(DecodeSettings(drop_repeats=True)).generate(clips, "npd")
    assert plain != dropped
    for before, after in zip(plain, dropped, strict=True):
        runs = groupby(zip(before.words, before.probabilities, strict=True), lambda pair: pair[0])
        firsts = [next(run) for _, run in runs]
        assert list(zip(after.words, after.probabilities, strict=True)) == firsts
