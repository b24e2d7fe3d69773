"""The distilled model's losses and batches, against sums written out by hand."""

import numpy as np
import pytest
import torch
from accelerate import Accelerator
from tiny import SHAPE, WEIGHTS

from alsonet.data.synthetic import synthetic_dataset
from alsonet.decoding.networks import NetworkPass
from alsonet.distilled.settings import StudentJob, StudentNetwork, StudentSettings, student_weights
from alsonet.distilled.training import StudentTrainer, build_student, cluster_centres, shares_of
from alsonet.model.packing import pack
from alsonet.store.corpus import PAD, VIS
from alsonet.training.distributed import Share
from alsonet.training.settings import ObjectiveSettings
from scripts.trial_trainings import synthetic_lessons

LESSONS = synthetic_lessons(*synthetic_dataset(SHAPE), frames=3, count=40)


def job_with(seed=0, width=12, **settings):
    network = StudentNetwork(width=width, feed_forward=8)
    student = StudentSettings(**{"network": network, "topics": 4} | settings)
    objective = ObjectiveSettings(weights=student_weights(WEIGHTS, 0.1))
    return StudentJob(seed=seed, student=student, objective=objective)


def test_the_losses_are_those_of_each_sentence_taken_alone():
    trainer, items = StudentTrainer(job_with(), LESSONS, Accelerator(cpu=True)), np.arange(6)
    batch, network = trainer.batch(items, 0, 0, Share(6)), trainer.network
    losses = trainer.objective.eval()(batch)
    assert {"intra", "inter", "skeleton", "action", "length"} < losses.keys()

    likelihood = earned = 0
    for item in items:
        verb, features = LESSONS.answers.chosen_verbs[item], batch.features
        with torch.no_grad():
            one = {name: each[item, None] for name, each in features.items()}
            encoding = network.encode(one, torch.arange(network.architecture.verb_count) == verb)
            tokens = np.full((1, 1, network.architecture.max_length), VIS)
            packed = pack(tokens, tokens == VIS, len(network.decoder.layers), network.device)
            log_probs = NetworkPass(network).log_probs(encoding.memory, packed).numpy()
        ends = encoding.length_logits[0].log_softmax(-1).numpy()
        choices = [s[s != PAD] for s in LESSONS.language.sentences[LESSONS.answers.choices[item]]]
        words = np.array([log_probs[np.arange(len(each)), each].sum() for each in choices])
        own = np.exp(words + [ends[len(each) - 1] for each in choices], dtype=float)
        shares = batch.shares[item].numpy()
        likelihood += shares @ words
        earned += (own / own.sum() - shares) @ LESSONS.answers.earned[item]
    assert losses["sentences"].item() == pytest.approx(-likelihood / 6, rel=1e-4)
    assert losses["true_score"].item() == pytest.approx(-earned / 6, rel=1e-3)


def test_a_sentence_counts_less_the_further_it_lies_below_the_best():
    agreements = np.array([[100, 100 - 10 * np.log(3), -np.inf]])
    assert shares_of(agreements, 0.1)[0] == pytest.approx([0.75, 0.25, 0])
    assert shares_of(agreements, 0).tolist() == [[1, 0, 0]]


@pytest.mark.parametrize(("mixtures", "inputs"), [(True, 40), (False, SHAPE.clips)])
def test_the_epochs_go_through_every_input_equally_often(mixtures, inputs):
    job = job_with(mixtures=mixtures, epochs=4, epoch_steps=5, batch_size=4)
    trainer = StudentTrainer(job, LESSONS, Accelerator(cpu=True))
    seen = np.ravel([trainer.plan(epoch) for epoch in range(4)])
    assert np.bincount(seen).tolist() == [80 // inputs] * inputs


def test_a_network_that_cannot_be_told_a_verb_gets_no_lesson_with_a_chosen_one():
    weights = {name: w for name, w in student_weights(WEIGHTS, 0.1).items() if name != "action"}
    job = job_with(epoch_steps=10, batch_size=4)
    job = job.model_copy(update={"objective": ObjectiveSettings(weights=weights)})
    seen = set(np.ravel(StudentTrainer(job, LESSONS, Accelerator(cpu=True)).plan(0)))
    assert seen == {n for n, verb in enumerate(LESSONS.answers.chosen_verbs) if verb < 0}
    assert len(seen) < 40


def test_each_topic_starts_among_similar_directions():
    torch.manual_seed(0)
    directions = torch.eye(3).repeat(2, 1)
    assert torch.equal(cluster_centres(directions, 12).sum(0).round(), torch.full((3,), 4.0))
    assert torch.allclose(cluster_centres(directions, 1), torch.full((1, 3), 3**-0.5), atol=1e-3)


def test_it_goes_on_only_from_a_distilled_model_of_its_own_shape():
    def weight(job, start=None):
        return build_student(job, LESSONS, start).decoder.to_logits.weight

    earlier, wider = build_student(job_with(seed=1), LESSONS), job_with(width=18)
    assert torch.equal(weight(job_with(), earlier), earlier.decoder.to_logits.weight)
    assert torch.equal(weight(wider, earlier), weight(wider))
