"""Photos for a catalogue, and what a spreadsheet does to its sheets."""

import csv
from pathlib import Path

import numpy as np
from PIL import Image, PngImagePlugin

BACK_TO_VERSION_2 = """drop table details; drop table own_words; drop table hubness;
drop table handed_out; drop index absent_files; pragma user_version = 2;"""


def strong(catalogue, query, **options):
    return [hit for hit in catalogue.search(query, **options) if not hit.is_weak]


def shot(number):
    """Shots of one subject, which differ only in where a small thing stands."""
    subject = np.random.default_rng(0).integers(0, 150, (6, 8, 3), np.uint8)
    pixels = np.array(Image.fromarray(subject).resize((96, 72), Image.Resampling.BICUBIC))
    top, left = divmod(number, 11)
    pixels[8 * top : 8 * top + 8, 8 * left : 8 * left + 8] = 255
    return Image.fromarray(pixels).resize((288, 216), Image.Resampling.BICUBIC)


def save_shot(path, number, tag=""):
    (path := Path(path)).parent.mkdir(parents=True, exist_ok=True)
    (info := PngImagePlugin.PngInfo()).add_text("Comment", tag)
    shot(number).save(path, pnginfo=info, compress_level=1)
    return path


def read_csv(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_csv(path, rows, encoding="utf-8-sig"):
    with Path(path).open("w", encoding=encoding, errors="replace", newline="") as file:
        (writer := csv.DictWriter(file, list(rows[0]))).writeheader()
        writer.writerows(rows)


def type_into(sheet, name, text, column="caption"):
    rows = [row | {column: row.get(column, "")} for row in read_csv(sheet)]
    (row,) = (row for row in rows if row["video"].endswith(name))
    row[column] = text
    write_csv(sheet, rows)


def captions(catalogue, **options):
    """Of all that a search shows, by path. An absent file's has a `?` in front."""
    root, hits = catalogue.path.parent / "archive", catalogue.search("all", limit=999, **options)
    found = {
        "?" * h.is_absent + Path(h.video).relative_to(root).as_posix(): h.caption for h in hits
    }
    assert len(found) == len(hits)
    return found
