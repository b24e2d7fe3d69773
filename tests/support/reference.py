"""ALSO-Net written plainly, with padding and loops, sharing only its weights with the real one."""

import math

import torch
import torch.nn.functional as F

from alsonet.store.corpus import BOS, EOS, FIRST_WORD, MASK, PAD, VIS


def encode(network, features):
    """R, the vector added to the decoder's inputs, and the verb logits."""
    streams = {}
    for name, encoder in network.encoders.items():
        bar = encoder.project(features[name])
        gate = torch.sigmoid(encoder.gate(bar))
        mixed = gate * bar + (1 - gate) * torch.tanh(encoder.transform(bar))
        streams[name] = encoder.norm(mixed.transpose(1, 2)).transpose(1, 2)
    vectors = torch.cat(list(streams.values()), dim=1)
    if network.architecture.autoregressive:
        return vectors, torch.zeros(len(vectors), vectors.shape[-1]), None
    if network.action_predictor is None:
        return vectors, vectors.mean(1), None
    predictor = network.action_predictor
    seen = torch.cat([streams[name] for name in network.architecture.action_streams], dim=1)
    verbs = predictor.classify(predictor.hidden(seen.mean(1)).relu())
    return vectors, vectors.mean(1) + predictor.project(verbs.sigmoid()), verbs


def attention(queries, keys, values, heads, allowed=None):
    queries, keys, values = (
        x.unflatten(-1, (heads, -1)).transpose(1, 2) for x in (queries, keys, values)
    )
    scores = queries @ keys.mT / math.sqrt(queries.shape[-1])
    if allowed is not None:
        scores = scores.masked_fill(~allowed[:, None], -math.inf)
    return (scores.softmax(-1) @ values).transpose(1, 2).flatten(2)


def log_probs(network, vectors, summary, tokens):
    """[captions, positions, vocabulary] for padded `tokens`."""
    d, length = network.decoder, tokens.shape[1]
    allowed = (tokens != PAD)[:, None].expand(-1, length, -1)
    if network.architecture.autoregressive:
        allowed = allowed.tril()
    x = d.norm(d.words(tokens) + d.positions.weight[:length] + summary[:, None])
    for layer in d.layers:
        own = layer.self_query_key_value(x).chunk(3, -1)
        x = x + layer.self_output(attention(*own, layer.heads, allowed))
        keys, values = layer.cross_key_value(vectors).chunk(2, -1)
        x = x + layer.cross_output(attention(layer.cross_query(x), keys, values, layer.heads))
        x = x + layer.contract(F.gelu(layer.expand(x)))
    return d.to_logits(x).log_softmax(-1)


def teacher_loss(network, features, tokens):
    vectors, summary, _ = encode(network, features)
    inputs = F.pad(tokens, (1, 0), value=BOS)
    predicted, total = log_probs(network, vectors, summary, inputs), 0
    for caption, row in zip(tokens.tolist(), predicted, strict=True):
        targets = [word for word in caption if word != PAD] + [EOS]
        total -= sum(row[place, word] for place, word in enumerate(targets))
    return total / len(tokens)


def losses(objective, features, clips, tokens, visual, masked, histograms, labels):
    network, settings, count = objective.network, objective.settings, len(tokens)
    vectors, summary, verbs = encode(network, features)
    inside = tokens != PAD
    cloze = log_probs(network, vectors, summary, tokens.masked_fill(masked, MASK))
    template = log_probs(network, vectors, summary, tokens.masked_fill(inside, VIS))
    lengths = network.length_predictor(summary).log_softmax(-1)
    found = {
        "length": (torch.xlogy(histograms, histograms) - histograms * lengths).sum(),
        "caption": -cloze.gather(2, tokens[..., None])[masked].sum(),
        "template": -template.gather(2, tokens.masked_fill(~visual, MASK)[..., None])[inside].sum(),
    }
    if verbs is not None and settings.action_loss == "printed":
        found["action"] = (1 + (-labels * verbs.sigmoid()).exp()).log().sum()
    elif verbs is not None:
        chances = torch.where(labels > 0, verbs.sigmoid(), 1 - verbs.sigmoid())
        found["action"] = (-chances.log().sum(1) / labels.sum(1).clamp(min=1)).sum()
    if hasattr(objective, "skeleton"):
        found |= skeleton_losses(objective, vectors, template, clips, tokens, visual)
    return {name: found[name] / count for name in settings.weights}


def skeleton_losses(objective, vectors, template, clips, tokens, visual):
    d, skeleton = objective.network.decoder, objective.skeleton
    positions = d.positions.weight[: tokens.shape[1]]

    def groups(caption, clip_vectors, words, cut=lambda x: x):
        queries = cut(skeleton.query(clip_vectors))
        keys, values = ((words + cut(positions)) @ cut(skeleton.key_value.weight).T).chunk(2, -1)
        allowed = visual[caption][None, None]
        return attention(queries[None], keys[None], values[None], 1, allowed)[0]

    def similarity(caption, clip):
        source = clip if objective.settings.inter_loss == "pairwise" else caption
        made = groups(caption, vectors[source], d.words(tokens[caption]))
        return F.cosine_similarity(made, vectors[clip], dim=-1).sum()

    found = {"intra": 0, "inter": 0, "skeleton": 0}
    with_words = [k for k in range(len(tokens)) if visual[k].any()]
    for k in with_words:
        own = groups(k, vectors[k], d.words(tokens[k]))
        exps = F.cosine_similarity(own[:, None], vectors[k][None], dim=-1).exp()
        for totals in (exps.sum(1), exps.sum(0)):
            found["intra"] -= (exps.diag() / totals).log().mean()
        rivals = [m for m in with_words if m == k or clips[m] != clips[k]]
        for scores in ([similarity(k, m) for m in rivals], [similarity(m, k) for m in rivals]):
            found["inter"] -= torch.stack(scores).log_softmax(0)[rivals.index(k)]
        guessed = template[k].exp() @ d.words.weight.detach()
        predicted = groups(k, vectors[k], guessed, torch.detach).flatten().softmax(0)
        target = own.detach().flatten().softmax(0)
        found["skeleton"] += (target * (target / predicted).log()).sum()
    return found


def clip_scorer(network, features):
    """A function from one clip's tokens to their log-probabilities."""
    vectors, summary, _ = encode(network, features)
    return lambda tokens: log_probs(network, vectors, summary, torch.tensor([tokens]))[0]


def parallel_caption(network, teacher, features, decoder, settings):
    """One clip's tokens, and the number of passes that the winner needed."""
    score, shortest = clip_scorer(network, features), network.architecture.min_length
    logits = network.length_predictor(encode(network, features)[1])[0].tolist()
    lengths = sorted(range(shortest, len(logits) + 1), key=lambda n: -logits[n - 1])
    candidates = []
    for length in lengths[: settings.candidates if decoder.endswith("npd") else 1]:
        tokens, own, passes = refine(score, length, decoder.removesuffix("-npd"), settings)
        teachers = clip_scorer(teacher, features)([BOS, *tokens[:-1]])[range(length), tokens]
        candidates.append(((sum(own) + teachers.sum()) / length**settings.alpha, tokens, passes))
    return max(candidates, key=lambda candidate: candidate[0])[1:]


def refine(score, length, policy, settings):
    tokens, own, passes, q = [VIS] * length, [0.0] * length, 0, settings.words_per_pass

    def predict(places, keep=None, allow_mask=False):
        nonlocal passes
        if not places:
            return
        passes += 1
        for place in places if not allow_mask else ():
            tokens[place] = MASK
        predicted = score(tokens)
        banned = [token for token in range(FIRST_WORD) if not (allow_mask and token == MASK)]
        predicted[:, banned] = -math.inf
        best, words = predicted.max(-1)
        for place in sorted(places, key=lambda p: -best[p])[:keep]:
            tokens[place], own[place] = int(words[place]), float(best[place])

    def masks():
        return [place for place in range(length) if tokens[place] == MASK]

    predict(range(length), allow_mask=True)
    template_words = [place for place in range(length) if tokens[place] != MASK]
    if policy in ("npd", "mp"):
        predict(masks())
    if policy == "mp":
        for sixths in (4, 3, 2, 1):
            predict(sorted(range(length), key=own.__getitem__)[: max(1, length * sixths // 6)])
    if policy in ("ef", "l2r"):
        while masks():
            predict(masks() if policy == "ef" else masks()[:q], keep=q)
        predict(template_words)
    return tokens, own, passes


def beam_caption(teacher, features, settings):
    score, size = clip_scorer(teacher, features), settings.beam_size
    beams, ended, longest = [(0.0, [])], [], teacher.architecture.max_length
    for length in range(longest + 1):
        rows = [(total, words, score([BOS, *words])[-1].tolist()) for total, words in beams]
        longer = [
            (total + row[word], [*words, word])
            for total, words, row in rows
            for word in range(FIRST_WORD, len(row))
        ]
        beams = sorted(longer, reverse=True)[:size]
        for total, words, row in rows:
            if words and (total + row[EOS] > beams[-1][0] or length == longest):
                ended.append(((total + row[EOS]) / (length + 1) ** settings.beam_alpha, words))
        if len(ended) >= size:
            break
    return max(ended)[1]
