"""What happens in a sample clip, and the ways to say it."""

from dataclasses import dataclass
from random import Random

SCENES = "scenes.json"  # what each clip really shows; no model reads it

NOUNS = ("ball", "box", "star", "ring", "cross", "triangle")
COLOURS = {
    "red": (225, 45, 40),
    "yellow": (245, 220, 50),
    "white": (240, 240, 240),
    "pink": (245, 120, 200),
}
PLACES = {"grass": (45, 105, 50), "water": (35, 70, 140), "road": (65, 65, 70)}
# Each action's verbs, as (present, participle). Actions come in pairs that are each other's
# reverse, so no single frame tells them apart.
VERBS = {
    "rise": (("rises", "rising"), ("climbs", "climbing")),
    "fall": (("falls", "falling"), ("sinks", "sinking")),
    "grow": (("grows", "growing"), ("expands", "expanding")),
    "shrink": (("shrinks", "shrinking"), ("dwindles", "dwindling")),
    "left": (("slides", "sliding"), ("moves", "moving")),
    "right": (("slides", "sliding"), ("moves", "moving")),
}


@dataclass(frozen=True)
class Scene:
    noun: str
    colour: str
    place: str
    action: str
    fast: bool


def draw_scene(rng: Random) -> Scene:
    noun, colour, place, action = (rng.choice(list(x)) for x in (NOUNS, COLOURS, PLACES, VERBS))
    return Scene(noun, colour, place, action, fast=rng.random() < 0.5)


def describe(scene: Scene, rng: Random) -> str:
    """One of the many captions that fit. Like people's, each mentions different things."""

    def sometimes(chance: float, *wordings: str) -> str:
        return rng.choice(wordings) if rng.random() < chance else ""

    present, participle = rng.choices(VERBS[scene.action], weights=(3, 1))[0]
    subject = f"{rng.choice(['a', 'a', 'the'])} {sometimes(0.6, scene.colour)} {scene.noun}"
    verb = rng.choices([f"is {participle}", present], weights=(3, 1))[0]
    direction = f"to the {scene.action}" if scene.action in ("left", "right") else ""
    manner = sometimes(0.3, "quickly" if scene.fast else "slowly")
    place = sometimes(0.5, f"over the {scene.place}", f"above the {scene.place}")
    parts = [subject, verb, manner, direction, place]
    if rng.random() < 0.1:
        parts = [place, subject, verb, manner, direction]
    return " ".join(" ".join(parts).split())
