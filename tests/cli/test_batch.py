import os
import shutil
import subprocess
import sys
from pathlib import Path, PurePath, PureWindowsPath

import imageio.v3 as iio
import pandas as pd
import pytest
import tifffile
import zarr

from napari_scf import io
from napari_scf.cli.plan import below_common_folder
from napari_scf.core import disk


def summary(folder="out"):
    table = pd.read_csv(f"{folder}/close-gaps_summary.csv", keep_default_na=False)
    return table.set_index(table.input.map(os.path.basename))


def stamps(folder):
    return {path.name: path.stat().st_ino for path in Path(folder).glob("*_closed.png")}


def test_goes_on_past_bad_files_and_resumes(run):
    Path("masks/=cut[red].png").write_bytes(Path("masks/a.png").read_bytes()[:60])
    Path("masks/._a.png").write_text("a desktop's hidden file")
    Path("masks/notes.txt").write_text("not an image")
    output = run("close-gaps masks missing.tif -o out", code=1)
    assert "=cut[red].png failed: It is damaged" in output
    assert "2 done, 2 failed" in output
    assert sorted(summary().status) == ["done", "done", "failed", "failed"]
    assert "No such file" in summary().message["missing.tif"]
    assert summary().bridges["a.png"] == "2"
    assert not summary().output.str.startswith("=").any()

    shutil.copy("masks/a.png", "masks/=cut[red].png")
    before = stamps("out")
    assert "1 done, 2 skipped" in run("close-gaps masks missing.tif -o out --resume", code=1)
    assert before.items() < stamps("out").items()


def test_resumes_after_an_interruption(run, monkeypatch):
    def interrupt(path, *bridges, write=io.write_bridges):
        if path.name.startswith("b"):
            raise KeyboardInterrupt
        write(path, *bridges)

    with monkeypatch.context() as patch:
        patch.setattr(io, "write_bridges", interrupt)
        run("close-gaps masks -o out", code=130)
    assert summary().status.tolist() == ["done", "waiting"]
    assert "1 done, 1 skipped" in run("close-gaps masks -o out --resume")
    assert summary().status.tolist() == ["done", "done"]


def test_resume_redoes_a_changed_input_and_a_lost_output(run):
    run("close-gaps masks -o out")
    os.utime("masks/a.png", (2**32, 2**32))
    Path("out/b_bridges.csv").unlink()
    assert "2 done" in run("close-gaps masks -o out --resume")


def test_resume_redoes_an_input_that_was_replaced_by_one_of_the_same_size_and_age(run, mask):
    tifffile.imwrite("a.tif", mask)
    before = os.stat("a.tif")
    run("close-gaps a.tif -o out")
    tifffile.imwrite("a.tif", mask[::-1])
    os.utime("a.tif", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "1 done" in run("close-gaps a.tif -o out --resume")
    assert "1 skipped" in run("close-gaps a.tif -o out --resume")


def test_resume_redoes_a_zarr_that_was_edited_in_place(run, mask):
    array = zarr.create_array("a.zarr", data=mask, chunks=(20, 40))
    run("close-gaps a.zarr -o out")
    array[2:5, :9] = 255
    run("close-gaps a.zarr -o out --resume")
    assert zarr.open_array("out/a_closed.ome.zarr/0")[2:5, :9].all()


@pytest.mark.parametrize("out", ["out", "out/a_closed.png"])
def test_resume_does_not_take_another_inputs_result_for_its_own(run, out):
    run("close-gaps masks/a.png -o out")
    shutil.copy("masks/b.png", "a.png")
    run(f"close-gaps a.png -o {out} --overwrite")
    assert "Add --overwrite" in run("close-gaps masks/a.png -o out --resume", code=2)
    assert "1 done" in run("close-gaps masks/a.png -o out --resume --overwrite")


def test_resume_takes_over_a_summary_of_version_0_1(run):
    run("close-gaps masks -o out")
    old = summary()[["input", "status", "bridges", "length", "seconds", "message", "output", "options"]]
    old.to_csv("out/close-gaps_summary.csv", index=False)
    assert "2 done" in run("close-gaps masks -o out --resume")


def annotate(path):
    Path(path).write_bytes(Path(path).read_bytes() + b"a note")


@pytest.mark.parametrize("name", ["a_closed.png", "a_bridges.csv", "a_regions.csv", "a_regions.ome.tif"])
@pytest.mark.parametrize("fails_first", [False, True])
def test_resume_never_replaces_an_edited_output(run, name, fails_first):
    run("close-gaps masks/a.png -o out --export regions")
    if fails_first:
        Path("masks/a.png").write_text("damaged")
        run("close-gaps masks/a.png -o out --export regions --resume", code=1)
    annotate(f"out/{name}")
    shutil.copy("masks/b.png", "masks/a.png")
    assert f"{name} has changed" in run("close-gaps masks/a.png -o out --export regions --resume", code=2)
    assert Path(f"out/{name}").read_bytes().endswith(b"a note")
    run("close-gaps masks/a.png -o out --export regions --resume --overwrite")
    assert not Path(f"out/{name}").read_bytes().endswith(b"a note")


def test_resume_skips_a_finished_input_whose_table_was_edited_and_keeps_added_columns(run):
    run("close-gaps masks -o out")
    annotate("out/a_bridges.csv")
    summary().assign(mouse=["M1", "M2"]).to_csv("out/close-gaps_summary.csv", index=False)
    Path("out/b_bridges.csv").unlink()
    assert "1 done, 1 skipped" in run("close-gaps masks -o out --resume")
    assert summary().mouse.tolist() == ["M1", "M2"]


def test_resume_spares_a_file_of_the_users_that_is_named_like_an_export(run):
    run("close-gaps masks -o out")
    Path("out/a_branches.csv").write_text("mine")
    run("close-gaps masks -o out --resume --export branches", code=2)
    assert Path("out/a_branches.csv").read_text() == "mine"


def test_exports_of_an_older_input_go_unless_they_were_edited(run, mask):
    run("close-gaps masks -o out --export branches,swc")
    annotate("out/a.swc")
    iio.imwrite("masks/a.png", mask[:30])
    output = run("close-gaps masks -o out --resume")
    assert "a_branches.csv was of an earlier result" in output and "a.swc is of an earlier result" in output
    assert sorted(path.name for path in Path("out").glob("*_branches.csv")) == ["b_branches.csv"]
    assert "a.swc has changed" in run("close-gaps masks -o out --resume --export swc", code=2)
    assert "1 done, 1 skipped" in run("close-gaps masks -o out --resume --export branches")
    assert len(pd.read_csv("out/a_branches.csv")) == 1


def test_resume_notices_an_option_that_has_its_default_value(run):
    run("close-gaps masks -o out --review --min-confidence 0.2")
    assert "other options" in run("close-gaps masks -o out --resume --min-confidence 0.2 --no-steer", code=2)
    run("apply out -o final")
    usual = io.Project().settings.min_confidence
    assert "other options" in run(f"apply out -o final --resume --min-confidence {usual}", code=2)


def test_a_folder_with_no_ledger_resumes_by_its_summary(run):
    run("close-gaps masks -o out")
    Path("out/.close-gaps_summary.jsonl").unlink()
    os.utime("masks/a.png", (2**31, 2**31))
    assert "1 done, 1 skipped" in run("close-gaps masks -o out --resume")
    os.utime("masks/b.png", (2**31, 2**31))
    os.utime("out/b_bridges.csv", (2**33, 2**33))
    assert "b_bridges.csv has changed" in run("close-gaps masks -o out --resume", code=2)


KILLED_WHILE_WRITING_THE_TABLE = """
import os
from napari_scf.cli import app
os.fsync = lambda _: os.path.exists("out/a_closed.png") and os._exit(9)
app(["close-gaps", "masks/a.png", "-o", "out"])
"""


def test_after_a_kill_its_drafts_are_cleared_and_an_edit_is_still_told_from_a_result(run):
    assert subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING_THE_TABLE]).returncode == 9
    assert len(list(Path("out").glob("*.part"))) == 1 and summary().status.tolist() == ["waiting"]
    shutil.copytree("out", "copy")
    annotate("copy/a_closed.png")
    assert "has changed" in run("close-gaps masks/a.png -o copy --resume", code=2)
    Path("out/download.part").touch()
    with disk.replacing("out/another program's.txt") as draft:
        draft.touch()
        assert "1 done" in run("close-gaps masks/a.png -o out --resume")
        assert {path.name for path in Path("out").glob("*.part")} == {"download.part", draft.name}


@pytest.mark.parametrize(
    ("files", "below"),
    [
        (["C:/day/1/a.tif", "c:/DAY/2/a.tif"], ["1/a.tif", "2/a.tif"]),
        (["C:/day/a.tif", "D:/a.tif", "//lab/data/a.tif"], ["C/day/a.tif", "D/a.tif", "lab_data/a.tif"]),
    ],
)
def test_drives_count_as_folders(files, below):
    assert list(below_common_folder(list(map(PureWindowsPath, files))).values()) == list(map(PurePath, below))


def test_a_second_run_into_the_folder_is_refused(run, monkeypatch):
    def write_while_another_starts(*arguments, write=io.write_bridges):
        command = [sys.executable, "-c", "from napari_scf.cli import app; app()"]
        other = subprocess.run([*command, "close-gaps", "masks/b.png", "-o", "out"], capture_output=True)
        assert (other.returncode, b"Another run is writing" in other.stderr) == (2, True)
        write(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(io, "write_bridges", write_while_another_starts)
        run("close-gaps masks/a.png -o out")
    run("close-gaps masks/b.png -o out")
    assert summary().status.tolist() == ["done", "done"]


def test_outputs_are_replaced_only_on_request(run):
    run("close-gaps masks -o out")
    before = stamps("out")
    assert "--overwrite" in run("close-gaps masks -o out", code=2)
    assert "other options" in run("close-gaps masks -o out --resume --max-gap 20", code=2)
    shutil.copy("masks/b.png", "a.png")
    assert "is not from a.png" in run("close-gaps a.png -o out --resume", code=2)
    assert stamps("out") == before
    run("close-gaps masks -o out --overwrite --max-gap 20")
    assert summary().bridges.tolist() == [1, 1]


def test_a_foreign_summary_is_kept(run):
    Path("masks/close-gaps_summary.csv").write_text("my,table\n")
    assert "not this command's summary" in run("close-gaps masks -o masks", code=2)


@pytest.mark.parametrize(
    "arguments",
    [
        "masks/a.png -o masks/a.png",
        "masks/a.png -o masks/../masks/a.png",
        "masks/a.png -o link.png",
        "masks/a.png --image masks/b.png -o masks/b.png",
        "masks/a.png masks/a_closed.png -o masks",
        "m.zarr -o m.zarr/inside",
        "m.zarr/0 -o m.zarr",
    ],
)
def test_inputs_are_never_replaced(run, mask, arguments):
    os.link("masks/a.png", "link.png")
    shutil.copy("masks/b.png", "masks/a_closed.png")
    zarr.create_group("m.zarr").create_array("0", data=mask)
    assert "would change the input" in run(f"close-gaps {arguments} --overwrite", code=2)


def test_results_beside_the_inputs_do_not_become_inputs(run):
    run("close-gaps masks -o masks --overlay")
    assert "2 done" in run("close-gaps masks -o masks --overwrite --overlay")


def test_inputs_of_one_name_stay_apart(run, mask):
    tifffile.imwrite("masks/a.tif", mask)
    Path("masks/day 2").mkdir()
    iio.imwrite("masks/day 2/a.png", mask)
    run("close-gaps 'masks/**/a.*' masks/a.png -o out")
    closed = sorted(path.as_posix() for path in Path("out").rglob("*_closed.*"))
    assert closed == ["out/a_png_closed.png", "out/a_tif_closed.ome.tif", "out/day 2/a_closed.png"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("close-gaps nothing.png -o out", "no such file"),
        ("close-gaps 'masks/*.tif' -o out", "has no .png"),
        ("close-gaps masks -o out.png", "there are 2 inputs"),
        ("close-gaps masks/a.png -o out.jpg", "must be a folder, or end in"),
        ("close-gaps masks -o out --max-gap nan", "max_gap must be"),
        ("close-gaps masks -o out -s masks/a.png", "not JSON"),
        ("solve masks -o out --method fastest", "method must be one of"),
        ("close-gaps masks -o out --export swc,all", "--export must be one of"),
        ("close-gaps masks -o out --threshold high", "threshold must be a valid number"),
        ("solve masks -o out --variant picture --corners 1", "no use for --corners"),
        ("solve masks -o out --variant plain --hidden masks", "--hidden is for --variant picture"),
        ("solve masks -o out --shape big", "512,512"),
        ("reproduce masks", "--overwrite"),
    ],
)
def test_bad_use_writes_nothing(run, command, message):
    assert message in run(command, code=2)
    assert sorted(path.name for path in Path().rglob("*")) == ["a.png", "b.png", "masks"]
