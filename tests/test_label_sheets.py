"""Label tables as Excel, R, pandas and macOS leave them."""

import io
import unicodedata

import openpyxl
import pandas as pd
import pytest
from footage import write_still
from hypothesis import given
from hypothesis import strategies as st

from fincount import InputError, read_labels

CLEAN = """file,x,y,count,taxon,site
Baía/é.jpg,10.5,20,,Brème,Ålesund
Baía/é.jpg,30,40,,Brème,Ålesund
b.jpg,,,,,NA
c.jpg,,,7,,Ålesund
"""


def saved(folder, text, encoding="utf-8"):
    (folder / "labels.csv").write_text(text, encoding=encoding)
    return read_labels(folder / "labels.csv")


def assert_same(one, other):
    pd.testing.assert_frame_equal(one.frames, other.frames)
    pd.testing.assert_frame_equal(one.marks, other.marks)


@pytest.mark.parametrize(
    ("encoding", "delimiter"), [("cp1252", ","), ("cp1252", ";"), ("utf-16", "\t")]
)
def test_excels_encodings(tmp_path, encoding, delimiter):
    assert_same(saved(tmp_path, CLEAN.replace(",", delimiter), encoding), saved(tmp_path, CLEAN))


@given(
    st.text("aeinrstáéíñçøÅüßÎ°\u2013\u2019€", min_size=1, max_size=12),
    st.sampled_from(["cp1252", "utf-8"]),
)
def test_one_accent_is_enough_to_tell_the_encoding(tmp_path_factory, site, encoding):
    labels = saved(tmp_path_factory.mktemp("one"), f"file,count,site\na.jpg,1,a{site}a\n", encoding)
    assert labels.frames["site"].tolist() == [f"a{site}a"]


def test_a_workbook_with_notes_in_front_and_a_title(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this survey"])
    sheet = book.create_sheet("fish")
    sheet.append(["Spring"])
    for line in CLEAN.splitlines():
        sheet.append([float(c) if c[:1].isdigit() else c or None for c in line.split(",")])
    book.save(tmp_path / "labels.xlsx")
    assert_same(read_labels(tmp_path / "labels.xlsx"), saved(tmp_path, CLEAN))


@pytest.mark.parametrize(("name", "cause"), [("a.xlsx", "as a workbook"), ("a.xls", "as .xlsx")])
def test_a_workbook_that_is_not_read_says_why(tmp_path, name, cause):
    (tmp_path / name).write_bytes(b"\xd0\xcf\x11\xe0")
    with pytest.raises(InputError, match=cause):
        read_labels(tmp_path / name)


def test_a_dataframe_reads_like_its_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.read_csv(io.StringIO(CLEAN), keep_default_na=False, na_values="")
    assert_same(read_labels(table), saved(tmp_path, CLEAN))
    assert_same(read_labels(table.set_index("file")), saved(tmp_path, CLEAN))
    read_labels(table).write("labels.csv", overwrite=True)
    with pytest.raises(InputError, match="DataFrame: row 1: count is not a whole"):
        read_labels(pd.DataFrame({"file": ["a.jpg", "b.jpg"], "count": [1, -1]}))


@pytest.mark.parametrize("column", ["count", "present"])
def test_na_is_unknown_and_never_no_fish(tmp_path, column):
    from_file = saved(tmp_path, f"file,{column}\na.jpg,1\nb.jpg,NA\nc.jpg,0\n")
    for labels in (from_file, read_labels(pd.read_csv(from_file.path))):
        assert labels.frames["present"].tolist() == [True, False]
        assert "unknown (1): b.jpg" in labels.problems[0]


def test_na_beside_a_position_is_only_an_empty_cell(tmp_path):
    text = "file,x,y,count,present,site\na.jpg,1,2,NA,NA,NA\nb.jpg,NA,NA,NA,1,NA\n"
    frames = saved(tmp_path, text).frames
    assert frames["count"].fillna(-1).tolist() == [1, -1]
    assert frames["site"].tolist() == ["NA", "NA"]


@pytest.mark.parametrize(("on_disk", "typed"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_files_are_found_in_either_unicode_form_and_letter_case(tmp_path, on_disk, typed):
    write_still(tmp_path / unicodedata.normalize(on_disk, "baía/é.JPG"))
    labels = saved(tmp_path, unicodedata.normalize(typed, CLEAN))
    assert len(labels.missing_files) == 2
    assert labels.frames["site"][0] == "Ålesund"


def test_a_taxon_is_one_however_it_is_typed(tmp_path):
    labels = saved(tmp_path, "file,x,y,taxon\na.jpg,1,1,Sea Bream\na.jpg,5,5,sea  bream\n")
    assert labels.marks["taxon"].tolist() == ["Sea Bream"] * 2


def test_tracks_and_lengths_are_kept_through_a_conversion(tmp_path):
    labels = saved(tmp_path, "file,frame,x,y,track,length_m\na.mp4,0,1,1,7,0.4\na.mp4,1,2,1,NA,\n")
    assert labels.marks["track"].tolist() == ["7", ""]
    assert labels.marks["length_m"][0] == 0.4
    labels.write(tmp_path / "again.csv")
    assert_same(read_labels(tmp_path / "again.csv"), labels)


def test_converted_labels_replace_only_what_we_wrote(tmp_path):
    labels = read_labels(pd.DataFrame({"file": ["a.jpg"], "count": [2]}))
    ours, theirs = tmp_path / "ours.csv", tmp_path / "theirs.csv"
    theirs.write_text("a week of work")
    for _ in range(2):
        labels.write(ours)
    ours.write_text("edited since")
    for path in (ours, theirs):
        with pytest.raises(InputError, match="--overwrite"):
            labels.write(path)
    labels.write(theirs, overwrite=True)
    assert read_labels(theirs).frames["count"].tolist() == [2]
    (tmp_path / "run.json").touch()
    for name in ("dive.mp4", "review.sqlite", "frames.csv"):
        (tmp_path / name).write_text("precious")
        with pytest.raises(InputError, match="choose another"):
            labels.write(tmp_path / name, overwrite=True)
        assert (tmp_path / name).read_text() == "precious"
