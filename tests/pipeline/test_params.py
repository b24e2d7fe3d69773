"""Each setting reaches exactly the stages that use it."""

from pathlib import Path

import pytest
import yaml

from alsonet.build.settings import CommonSettings, DatasetSettings
from alsonet.common.errors import InputError
from alsonet.common.records import merge
from alsonet.pipeline.params import Params, check_tables
from alsonet.pipeline.paths import PARAMS, read_yaml
from alsonet.training.settings import TrainSettings

ROOT = Path(__file__).parents[2]
VALUES = yaml.safe_load((ROOT / "params.yaml").read_text())
SWEEP = {f"lambda2-{value}" for value in (0.2, 0.4, 0.6, 0.8, 1.0)}
WITH_PREDICTOR = {"appearance", "motion", "printed"}
ABLATIONS = {"intra", "inter", "intra-inter"}
PARALLEL = {"nacf", *ABLATIONS, *WITH_PREDICTOR, *SWEEP}
PARTS = ("extra-text", "mixtures", "runners-up", "topics", "true-score")
WHOLE = {"alsonet-distilled", *(f"distilled-no-{part}" for part in PARTS)}
WITH_INTER = WHOLE | {"distilled-no-intra-action", "distilled-no-action"}
ALIGNED = WITH_INTER | {"distilled-no-inter-action"}
STUDENTS = ALIGNED | {"distilled-no-additions"}
TABLES = set(VALUES["tables"])


def resolve(key=None, value=None, dataset="sample"):
    for part in reversed(key.split(".") if key else []):
        value = {part: value}
    return Params.parse(merge(VALUES, value or {}), PARAMS).resolve(dataset)


@pytest.mark.parametrize(
    ("key", "value", "reached"),
    [
        ("lambda1", 0.5, PARALLEL),
        ("lambda2", 0.6, ABLATIONS | WITH_PREDICTOR | ALIGNED),
        ("lambda2", 0.5, ABLATIONS | WITH_PREDICTOR | ALIGNED | {"lambda2-0.5"}),
        ("lambda3", 0.5, WITH_PREDICTOR | SWEEP | WHOLE),
        ("seed", 77, {"ar", "lessons"} | PARALLEL | STUDENTS | TABLES),
        ("teacher_seed", 77, {"ar"}),
        ("dataset.sample.train.epochs", 99, {"ar"} | PARALLEL),
        ("defaults.method.inter_loss", "pairwise", PARALLEL - {"nacf", "intra"} | WITH_INTER),
        ("defaults.method.action_loss", "printed", {"appearance", "motion"} | SWEEP | WHOLE),
        ("defaults.extract.max_imported_rows", 4, {"extract"}),
        ("defaults.columns.video", "Film", {"columns"}),
        ("defaults.corpus.min_word_count", 3, {"corpus"}),
        ("dataset.sample.decode.alpha", 1.35, {"decode"}),
        ("dataset.sample.distil.epochs", 99, STUDENTS),
        ("tables.decoding.rows.mp.decode.iterations", 3, {"decoding"}),
        ("dataset.msvd-clips.train.epochs", 99, set()),
    ],
)
def test_a_setting_changes_only_the_files_of_its_users(key, value, reached):
    before, after = resolve(), resolve(key, value)
    assert {name.split("/")[-1] for name in after if after[name] != before.get(name)} == reached


@pytest.mark.parametrize("lambda2", [0.6, 1, "5e-05"])
def test_no_sweep_point_is_mislabelled(lambda2):
    files = resolve("lambda2", lambda2)
    for name in {*SWEEP, f"lambda2-{lambda2}"}:
        weights = files[f"models/{name}"].objective.weights
        assert weights["intra"] == weights["inter"] == float(name.removeprefix("lambda2-"))
    assert all(r.model == f"lambda2-{key}" for key, r in files["tables/lambda2"].rows.items())


def test_the_ablation_rows_are_those_of_table_3():
    files = resolve()
    added = {
        name: set(files[f"models/{name}"].objective.weights) - {"length", "caption", "template"}
        for name in ("nacf", *ABLATIONS, "lambda2-1.0")
    }
    assert added == {
        "nacf": set(),
        "intra": {"skeleton", "intra"},
        "inter": {"skeleton", "inter"},
        "intra-inter": {"skeleton", "intra", "inter"},
        "lambda2-1.0": {"skeleton", "intra", "inter", "action"},
    }


def test_only_new_datasets_get_the_quick_features():
    def features(dataset):
        settings = resolve(dataset=dataset)["extract"]
        return settings.rows, settings.merge_tokens, settings.precision

    assert features("mine") == features("msvd-flow") == (3, 0.14, "auto")
    assert features("msvd-clips") == (8, 0, "float32")
    assert {features(name) for name in ("msvd", "msrvtt", "vatex")} == {(60, 0, "float32")}


def test_a_dataset_with_no_section_gets_the_defaults_which_are_the_codes():
    assert DatasetSettings.model_validate(VALUES["defaults"]) == DatasetSettings()
    common = {key: VALUES[key] for key in CommonSettings.model_fields}
    assert CommonSettings.model_validate(common) == CommonSettings()
    assert resolve(dataset="mine")["models/ar"].train == DatasetSettings().train


@pytest.mark.parametrize(
    ("dataset", "expected"),
    [
        ("msvd", (20, 1, 0, 1, 1)),
        *((name, (30, 3, 0.35, 0.9, 1.35)) for name in ("msrvtt", "vatex")),
    ],
)
def test_the_papers_datasets_have_its_settings(dataset, expected):
    files = resolve(dataset=dataset)
    corpus, train = files["corpus"], files["models/nacf"].train
    ratios = (train.min_mask_ratio, train.max_mask_ratio)
    assert (corpus.max_length, corpus.min_word_count, *ratios, files["decode"].alpha) == expected
    assert files["extract"].choices["appearance"] == ("auto", "microsoft/resnet-101")


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("lamda2", 1, r"unknown setting 'lamda2' \(did you mean 'lambda2'"),
        ("dataset.sample.train.epoch", 1, "dataset.sample.train: unknown setting 'epoch'"),
        ("defaults.network.heads", 7, "defaults.network: width 512 is not a multiple"),
        ("defaults.train.learning_rate", "fast", "defaults.train.learning_rate: .*number"),
        ("variants.nacf.witout", [], "variants.nacf: unknown setting 'witout'"),
        ("variants.nacf.layers", 2, "variants.nacf: .*did you mean 'network.layers'"),
        ("variants.nacf.network", {"heads": 7}, "variants.nacf.network: width 64 is not"),
        ("variants.nacf.train", {"start_from": "x"}, "a variant cannot set it"),
        ("variants.alsonet", {}, "uses that name itself"),
        ("variants.a/b", {}, "may hold only"),
        ("tables.ablation.rows.x.model", "absent", "'absent' is not among the variants"),
        ("tables.ablation.baseline", "absent", "baseline is not a row"),
        ("extra_tables.seeds", {"baseline": "a", "rows": {"a": {"model": "ar"}}}, "name itself"),
        ("extra_tables.starting", {"baseline": "a", "rows": {"a": {"model": "ar"}}}, "name itself"),
        ("extra_tables.x", {"baseline": "a", "rows": {"a": {"model": "b"}}}, "x.rows.a: 'b' is"),
    ],
)
def test_a_bad_setting_gives_one_line(key, value, message):
    with pytest.raises(InputError, match=f"^params.yaml: .*{message}"):
        resolve(key, value)


def test_a_row_that_dvc_would_not_track_is_refused(monkeypatch):
    monkeypatch.chdir(ROOT)
    check_tables(tables := Params.read().tables)
    with pytest.raises(InputError, match=r"tables\.mine: a new table goes under `extra_tables`"):
        check_tables(tables | {"mine": tables["ablation"]})
    with pytest.raises(InputError, match=r"`ablation` must list models/.*/appearance under `deps`"):
        check_tables(tables | {"ablation": tables["action_predictor"]})


def test_dvc_sorts_the_scores_into_the_papers_order_and_each_stands_once():
    rows = {f"row{n}": {"model": "nacf", "decode": {"candidates": n + 1}} for n in range(11)}
    files = resolve("extra_tables.mine", {"baseline": "row0", "rows": rows})
    tables = ("comparison", "ablation", "action_predictor", "decoding", "mine")
    names = {table: files[f"tables/{table}"].score_names for table in tables}
    headline = names["comparison"]["alsonet"]
    assert headline == names["action_predictor"]["both"] == names["decoding"]["npd"]
    assert names["action_predictor"]["none"] == names["ablation"]["intra-inter"]
    in_order = [headline, *(name for own in names.values() for name in own.values())]
    assert sorted(set(in_order)) == list(dict.fromkeys(in_order))


def test_a_repeated_section_is_named_with_its_line(tmp_path):
    path = tmp_path / "params.yaml"
    path.write_text("dataset:\n  a: 1\nseed: 0\ndataset:\n  b: 2\n")
    with pytest.raises(InputError, match=r'params.yaml: .*duplicate key "dataset".*line 4'):
        read_yaml(str(path))


@pytest.mark.parametrize("teacher_epochs", [None, 5, 40])
def test_a_teacher_of_other_epochs_ends_at_the_same_learning_rate(teacher_epochs):
    train = TrainSettings(epochs=16, teacher_epochs=teacher_epochs)
    teacher = CommonSettings().teacher_job(DatasetSettings(train=train)).train
    assert teacher.epochs == (teacher_epochs or 16)
    assert teacher.learning_rate_at(teacher.epochs) == pytest.approx(0.0005 * 0.9**16)
