"""Official results as a batch: which spectra get which label, and that `update` takes it."""

import csv
import io
import re

import numpy as np
import pytest
from typer.testing import CliRunner

from specwatch.cli.training import app
from specwatch.feedback.selection import candidates_of, select_spectra
from specwatch.feedback.table import make_batch
from specwatch.judging.settings import JudgingSettings
from specwatch.ledger.model_facts import model_facts
from specwatch.ledger.samples import samples_with_results
from specwatch_models.store import load_model
from tests.daemon.pages.lab import Lab, contaminated_map, export, spectra_of, tray, wheat_map, words
from tests.models.regression.mixtures import mixtures


def candidates(lab):
    return candidates_of(lab.ledger, samples_with_results(lab.ledger, "exports"), load_model(lab.model).sha256)


def batch(lab, **settings):
    usable = [one for one in candidates(lab) if one.selection.spectra != "none"]
    table, refused = make_batch(lab.ledger, usable, load_model(lab.model).sha256, JudgingSettings(**settings))
    return table, list(refused.values())


def rows_of(table):
    return list(csv.DictReader(io.StringIO(table.removeprefix("\ufeff"))))


def updated(lab, table):
    path, output = lab.folder.with_name("batch.csv"), lab.folder.with_name("new.model")
    path.write_bytes(table.encode())
    done = CliRunner().invoke(app, ["update", str(lab.model), str(path), "-o", str(output)], catch_exceptions=False)
    assert done.exit_code == 0
    assert load_model(output).lineage[0].sha256 == load_model(lab.model).sha256
    return done.output


def test_the_download_holds_only_the_particles_of_a_confirmed_map_and_update_learns_it(lab):
    planted = range(3, 120, 10)
    lab.record(lab.add("lot 1.csv", contaminated_map(planted)), "banned", label="bone")
    lab.record(lab.add("lot 2.csv", wheat_map({5: 0}, seed=2)), "identity", label="Wheat")
    ticked = re.findall(r'name="finding" value="(\d+)" checked', lab.client.get("/results").text)
    table = lab.client.get("/results/batch.csv", query_string={"finding": ticked}).text
    rows = rows_of(table)
    bone = [int(row["source"].split()[1]) - 1 for row in rows if row["label"] == "bone"]
    assert set(bone) <= set(planted)
    assert len(bone) >= 9
    assert [row["label"] for row in rows if row["sample_id"].startswith("lot 2")] == ["wheat"] * 239
    assert len(rows) == 239 + len(bone)
    assert f"with {len(rows)} spectra" in updated(lab, table)


def test_a_changed_export_stops_the_download_and_is_named(lab):
    seq = lab.record(lab.add("lot.csv", contaminated_map()), "banned", label="bone")
    (lab.folder / "lot.csv").write_bytes(wheat_map())
    response = lab.client.get(f"/results/batch.csv?finding={seq}")
    assert response.status_code == 409
    assert "lot.csv has changed since it was judged" in words(response.text)
    (lab.folder / "lot.csv").unlink()
    assert batch(lab)[1] == ["lot.csv is no longer in the folder, or cannot be opened"]


def test_an_export_that_now_reads_otherwise_is_left_out(lab):
    bare = "".join(f"{1000 + 2 * at},{value}\n" for at, value in enumerate(spectra_of("wheat")[0])).encode()
    lab.record(lab.add("lot.csv", bare), "identity", label="wheat")
    assert batch(lab)[1] == []
    assert "no longer reads as when it was judged" in batch(lab, y_unit="transmittance")[1][0]


@pytest.mark.parametrize(
    ("data", "result", "label", "reason"),
    [
        (contaminated_map, "clean", "", "does not tell which ingredient"),
        (contaminated_map, "undecided", "", "not clear"),
        (contaminated_map, "banned", "feather meal", "no banned class feather meal"),
        (wheat_map, "banned", "bone", "No spectrum looked banned"),
        (lambda: b"PEPE", "identity", "bone", "no usable spectrum"),
    ],
)
def test_a_result_that_names_no_spectra_teaches_nothing(lab, data, result, label, reason):
    seq = lab.record(lab.add("lot.csv", data()), result, label=label)
    assert reason in lab.read("/results")
    assert lab.client.get(f"/results/batch.csv?finding={seq}").status_code == 400


def test_hits_that_false_ones_could_explain_are_not_taught(lab):
    lab.record(lab.add("lot.csv", contaminated_map()), "banned", label="bone")
    [one] = candidates(lab)

    def taught(expected):
        rule = one.sample.rule.model_copy(update={"expected_false_hits": expected})
        facts = model_facts(lab.ledger, one.row.model_sha256)
        return list(select_spectra(one.official, one.sample.model_copy(update={"rule": rule}), facts).hits)

    assert [taught(expected) for expected in (0.01, 4, 9)] == [one.sample.hits, one.sample.hits[:4], []]


def test_what_would_teach_a_screening_to_pass_more_is_not_ticked_unasked(lab):
    lab.record(lab.add("lot 1.csv", contaminated_map()), "identity", label="wheat")
    lab.record(lab.add("lot 2.csv", export(spectra_of("blood"))), "identity", label="blood")
    page = lab.client.get("/results").text
    assert (page.count('name="finding"'), page.count(" checked")) == (2, 0)
    assert re.search("unless you ban it in the update.*pass its 12 hits", words(page))


def test_maps_of_one_sample_count_once_and_a_later_result_corrects_an_earlier(lab):
    files = {f"lot map {seed}.csv": contaminated_map(seed=seed) for seed in (1, 2)}
    first, second = lab.add_set(files, together="maps")
    lab.record(first, "identity", label="wheat")
    lab.record(first, "banned", label="bone")
    lab.record(second, "banned", label="bone")
    table, refused = batch(lab)
    assert (refused, len(candidates(lab))) == ([], 1)
    assert {(row["label"], row["source"][-9:]) for row in rows_of(table)} == {("bone", f"map {n}.csv") for n in (1, 2)}


def test_one_sample_of_a_tray_gives_its_own_spectrum(tmp_path, models):
    lab = Lab(tmp_path, models("identification"))
    lab.record(lab.add("tray.csv", tray({"=A": "wheat", "B": "soya"})), "identity", sample_id="=A", label="wheat")
    table, _ = batch(lab)
    [row] = rows_of(table)
    assert row["sample_id"].startswith("'=A")
    assert np.array(list(row.values())[-60:], float) == pytest.approx(spectra_of("wheat")[0], abs=1e-5)
    assert "with 1 spectr" in updated(lab, table)


def test_reference_values_come_with_the_mean_of_their_repeats(tmp_path, models):
    lab = Lab(tmp_path, models("quantitative"))
    for seed in (5, 6, 7):
        sample = mixtures(1, seed=seed, repeats=3)
        verdict_id, *_ = lab.add_set({f"s{seed}_rep{number}.csv": export([y]) for number, y in enumerate(sample.y)})
        lab.record(verdict_id, "value", value=f"{sample.targets[0]:.2f}")
    table, refused = batch(lab)
    cells = list(rows_of(table)[0].values())
    assert (refused, float(cells[1])) == ([], round(sample.targets[0], 2))
    assert np.array(cells[-60:], float) == pytest.approx(sample.y.mean(axis=0), abs=1e-5)
    updated(lab, table)
