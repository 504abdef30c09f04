import copy
import random
from pathlib import Path

import pytest
import yaml

from hopcast.formats.network_file.document import parse_document
from hopcast.formats.writers.yaml_edit import edited
from hopcast.formats.writers.yaml_text import block, comment

TYPED = """\
# Head.
---
links:   # after the key
- nodes: [no, 007]   # first
  rate:  "1 Gbit/s"
# above the second
- {nodes: [ 'no', ü ],   rate: 1 Gbit/s, }  # second
-   # after a dash
    nodes:
      - 007
      - ü
flows:
  - &base {name: a, from: no, to: ü, slo: &slo {max: 1 ms}}
  - {<<: *base, name: b}
  - <<: [*base]
    name: c  # third
    slo: *slo
  - {name: d,  # in brackets
     from: no,  # again
     to: ü}
nodes: [
  {name: no},
  {name: ü}
]
# Foot.
"""
AWKWARD = [
    "no",
    "007",
    "a: b",
    "x #y",
    "- z",
    "[a]",
    "*a",
    "&a",
    "'",
    '"',
    "\\",
    "a,b",
    "😀",
    "a\u2028b",
    " ",
    "",
]


def read(text):
    return parse_document(Path("n.yaml"), text.encode()).content


def changed(change):
    new = read(TYPED)
    change(new)
    text = edited(TYPED, read(TYPED), new)
    assert read(text) == new
    return text


def test_without_a_change_every_character_stays():
    assert changed(lambda content: None) == TYPED


def test_a_new_key_takes_the_style_of_its_entry():
    def change(content):
        for link in content["links"][:2]:
            link["scheduler"] = "sp"

    expected = TYPED.replace('"1 Gbit/s"\n', '"1 Gbit/s"\n  scheduler: sp\n')
    assert changed(change) == expected.replace("1 Gbit/s, }", "1 Gbit/s, scheduler: sp, }")


def test_a_removed_entry_takes_only_its_own_comment_along():
    assert changed(lambda content: content["links"].pop(1)) == TYPED.replace(TYPED.splitlines(True)[6], "")


def test_a_merge_stays_while_it_gives_only_what_is_wanted():
    def change(content):
        content["flows"][0]["offset"] = "1 us"
        content["flows"][1]["offset"] = "2 us"

    text = changed(change)
    assert "{<<: *base, name: b, offset: 2 us}" in text
    assert "[*base]" not in text and "slo: *slo" in text and "# third" in text


def test_an_alias_of_a_removed_entry_is_written_out():
    text = changed(lambda content: content["flows"].pop(0))
    assert "*" not in text and text.count("max: 1 ms") == 2


def _mutate(part, rng):
    places = list(part) if isinstance(part, dict) else range(len(part))
    place = rng.choice(places) if places else None
    if place is not None and not isinstance(part[place], str) and rng.random() < 0.75:
        _mutate(part[place], rng)
        return
    value = rng.choice([*AWKWARD, ["a", "b"], {"k": "v"}, [{"for": "1 us", "open": []}] * 3])
    if place is not None and rng.random() < 0.4:
        del part[place]
    elif isinstance(part, dict):
        part[rng.choice(["path", "slo", "rate", "x y"])] = copy.deepcopy(value)
    elif part and isinstance(part[0], dict):
        part.insert(rng.randrange(len(part) + 1), {"name": f"new {rng.random()}", "k": copy.deepcopy(value)})


@pytest.mark.parametrize("style", ["typed", True, False])
def test_any_change_reads_back(style):
    old = read(TYPED)
    text = TYPED if style == "typed" else yaml.dump(old, default_flow_style=style, sort_keys=False)
    rng = random.Random(0)
    for _ in range(100):
        new = copy.deepcopy(old)
        for _ in range(rng.randrange(1, 8)):
            _mutate(new, rng)
        assert not new or read(edited(text, old, new)) == new


def test_awkward_text_stays_text():
    content = {"nodes": [{"name": name} for name in AWKWARD], "groups": dict.fromkeys(AWKWARD, AWKWARD)}
    assert read(f"{comment('a' + chr(0x2028) + 'b: c' + chr(10) + 'd: e')}\n{block(content)}") == content
