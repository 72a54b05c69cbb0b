import csv
import runpy
import shutil
import sys

import numpy as np
import pytest

import entrolab
from entrolab.information.objectives import ingleton_ratio
from entrolab.information.volume import cross_section


def test_postprocess_writes_the_volume_table_and_figures(bound_run, root, tmp_path, monkeypatch):
    arguments = ["postprocess.py", str(bound_run.out), "--out", str(tmp_path), "--no-verify"]
    monkeypatch.setattr(sys, "argv", arguments)
    with pytest.raises(SystemExit, match="0"):
        runpy.run_path(str(root / "scripts/postprocess.py"), run_name="__main__")
    volumes = {row[2] for row in csv.reader((tmp_path / "volumes.csv").read_text().splitlines())}
    assert {
        "53.4815",
        "57.8000",
        "62.4774",
        "66.1340",
        "72.0437",
        f"{bound_run.value:.3f}",
    } <= volumes
    for name in ("volume-against-time", "cross-section"):
        assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert (tmp_path / f"{name}.pdf").read_bytes().startswith(b"%PDF")


def test_the_height_of_the_cross_section_is_four_times_the_score(bound_run):
    scores = ingleton_ratio("score", "symmetric")(bound_run.entropy_vectors)
    np.testing.assert_allclose(cross_section(bound_run.entropy_vectors)[:, 0], -4 * scores)


def test_a_runs_name_stays_text(ingleton_run, tmp_path):
    folder = shutil.copytree(ingleton_run.out, tmp_path / "=1+<b>_$\\x$")
    entrolab.report(folder, out=tmp_path / "report")
    page, table, latex = (
        (tmp_path / "report" / n).read_text() for n in ("report.html", "runs.csv", "runs.tex")
    )
    assert "&lt;b&gt;" in page and "<b>" not in page
    assert "'=1+" in table and ",-0.09" in table
    assert r"\textless{}b\textgreater{}\_\$\textbackslash{}x\$" in latex


def test_a_report_does_not_write_into_other_folders(ingleton_run):
    with pytest.raises(entrolab.InputError, match="not overwritten"):
        entrolab.report(ingleton_run.out, out=ingleton_run.out)
