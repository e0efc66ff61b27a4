"""`cases=` files, as people and spreadsheets save them."""

import csv
import io
import json

import pytest
from pytest import approx

import gbnc
from tests.support import command

SPEC = """
node Skill: (Low < "Very High") = [0.4, 0.6]
node Mark: ("=1+1", NA) = by(Skill) { Low: [1, 0]; *: [0.5, 0.5] }
node Size mean=40 sd=8
node Cost mean=300 sd=25
arc Size->Cost coef=5
arc Skill->Cost coef=-90
query Cost, P(Cost > 350) cases="rows.csv"
"""
CLEAN = "Skill,Size\nLow,40.5\nVery High,\n,-2\n"


@pytest.fixture
def run(tmp_path):
    (tmp_path / "a.gbn").write_text(SPEC)

    def run(rows, form="json"):
        (tmp_path / "rows.csv").write_bytes(rows.encode())
        return command("run", tmp_path / "a.gbn", "--format", form)

    return run


def cases(done):
    assert done.status == 0, done.err
    return json.loads(done.out)["results"][0]["cases"]


def test_each_row_is_a_query(run):
    spec = gbnc.loads(SPEC.split("query")[0])
    for case, given in zip(
        cases(run(CLEAN)), ["Skill=Low, Size=40.5", 'Skill="Very High"', "Size=-2"], strict=True
    ):
        single = spec.query(["Cost", "P(Cost > 350)"], given).to_dict()
        assert case["marginals"]["Cost"] == approx(single["marginals"]["Cost"])
        assert [*case["values"], case["log_evidence"]] == approx(
            [*single["values"], single["log_evidence"]]
        )


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Skill;Size\nLow;40,5\nVery High;\n;-2",
        "sep=;\nSkill;Size\nLow;40.5\nVery High;\n;−2",
        "Skill\tSize\nLow\t40,5\nVery High\t\n\t-2\n",
        'Size, by release,\n,\n\n"Skill","Size"\n"Low","40,5"\n\n,\nVery High,\n,-2\n,\n',
        " skill , SIZE \n low , 40.5 \nVERY\xa0HIGH,NA\nn/a,-2e0\n",
        "Size,Skill,,\n40.5,Low,,\nnan,Very High,,\n-2,,,\n",
    ],
    ids=[
        "Excel",
        "semicolons",
        "sep line",
        "tabs",
        "title and blanks",
        "case and padding",
        "empty columns",
    ],
)
def test_a_table_as_people_save_it(run, saved):
    assert cases(run(saved)) == cases(run(CLEAN))


def test_one_column_with_decimal_commas(run):
    assert cases(run("Size\n40,5\n")) == cases(run("Size\n40.5\n"))


def test_extra_columns_are_named_once_and_carried_as_text(run):
    rows = "id,Size,note\n007,40,=HYPERLINK(1)\n8,41,-2\n"
    done = run(rows, "csv")
    assert done.err.count("`id` and `note`") == 1
    table = list(csv.DictReader(io.StringIO(done.out)))
    assert [(row["id"], row["note"]) for row in table] == [("007", "'=HYPERLINK(1)"), ("8", "-2")]
    assert float(table[1]["mean(Cost)"]) == approx(305)
    assert cases(run(rows))[0]["columns"] == {"id": "007", "note": "=HYPERLINK(1)"}


def test_an_impossible_row_gets_an_error_and_the_rest_go_on(run):
    first, second = cases(run("Skill,Mark,Size\nLow,NA,3\nLow,=1+1,40\n"))
    assert first == {"error": "the findings `Skill=Low` and `Mark=NA` are impossible together"}
    assert second["marginals"]["Cost"]["var"] == approx(625)


def test_a_sample_is_safe_in_a_spreadsheet_and_reads_back(run, tmp_path):
    run(CLEAN)
    sample = command("sample", tmp_path / "a.gbn", "-n", 50, "--seed", 3).out
    rows = list(csv.DictReader(io.StringIO(sample)))
    assert {row["Mark"] for row in rows} == {"'=1+1", "NA"}
    assert [case["marginals"]["Cost"]["mean"] for case in cases(run(sample))] == approx(
        [float(r["Cost"]) for r in rows]
    )


def test_results_span_chunks(run, monkeypatch):
    rows = "Size\n" + "\n".join(map(str, range(25)))
    whole = cases(run(rows))
    monkeypatch.setattr("gbnc.runtime.analyses.many._CHUNK_CELLS", 100)
    assert [case["values"] for case in cases(run(rows))] == [
        approx(case["values"]) for case in whole
    ]


def test_judgements_in_a_file_match_inline_ones(tmp_path):
    (tmp_path / "j.csv").write_text(
        "Judgements\n\nb;A;lo;HI\nlo;lo;90%;10%\nlo;hi;0,7;0,3\nhi;hi;;1\n"
    )
    (tmp_path / "a.gbn").write_text(
        """scale L = lo < hi
        node A: L = UNIFORM
        node B: L = UNIFORM
        node C: L = WMEAN(A, B, var=0.1)
        calibrate C cases="j.csv"
        calibrate C by(B, A) { lo, lo: [0.9, 0.1]; lo, hi: [0.7, 0.3]; hi, hi: hi }"""
    )
    from_file, inline = gbnc.load(tmp_path / "a.gbn").run()
    assert (from_file.source, from_file.score) == (inline.source, inline.score)


@pytest.mark.parametrize("chunk", [100, 10**6])
def test_a_row_that_overflows_fails_alone(run, monkeypatch, chunk):
    monkeypatch.setattr("gbnc.runtime.analyses.many._CHUNK_CELLS", chunk)
    found = cases(run("Size\n" + "40\n" * 9 + "1e308\n41"))
    assert ["error" in case for case in found] == [False] * 9 + [True, False]
    assert "too large" in found[9]["error"]


def test_a_row_of_empty_cells_is_skipped_with_a_note(run):
    done = run("Skill,Size\n,\n\nNA,\n")
    assert [case["log_evidence"] for case in cases(done)] == [0]
    assert "skipped 1 row with only empty cells" in done.err
