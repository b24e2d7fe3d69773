"""Keep a test project's `dvc.lock` as JSON, which is YAML too.

DVC reads and rewrites the whole lock after each stage, in pure Python, which takes longer than a
tiny stage does. The tests' Pythons import this file as `sitecustomize`.
"""

import json

from ruamel.yaml import YAML

slow_load, slow_dump = YAML.load, YAML.dump


def load(self, text):
    is_lock = isinstance(text, str) and text.startswith('{"schema"')
    return json.loads(text) if is_lock else slow_load(self, text)


def dump(self, data, stream):
    is_lock = isinstance(data, dict) and next(iter(data), None) == "schema"
    return stream.write(json.dumps(data)) if is_lock else slow_dump(self, data, stream)


YAML.load, YAML.dump = load, dump
