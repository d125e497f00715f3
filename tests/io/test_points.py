import csv
import json
import pickle

import nibabel
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_supple import Grid, InputError, io

GRID = Grid((30, 100, 200), (2.5, 0.5, 0.25), (-40, 10, 7), unit="mm")
CLEAN = "name,x,y\nApex é,1234.5,20.25\nBase,-30,4\n"


@pytest.fixture
def saved(tmp_path):
    def save(text, name="a.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r"),
        "NAME;X;Y\r\nApex é;1234,5;20,25\r\n;;\r\nBase;-30;4\r\n",
        "sep=;\nName;Y;X\nApex é;20,25;1.234,5\nBase;4;-30\nTotal;24,25;1.204,5\n",
        "Wing 3, left side\n\nlabel\tx\ty\nApex é\t1234,5\t20,25\n\nBase\t-30\t4\n\nMeasured twice\n",
        'name, Position X, Position Y\nApex é, "1,234.5", 20.25\nBase, -30, 4',
        'name,x,y\n-,px,px\nApex é,"1234,5","20,25"\nBase,-30,4\n',
        '# comment\nname   x   y\n"Apex é"  1.2345e3  20.25\n  Base   -30   4\n',
    ],
)
def test_a_table_as_people_save_it(saved, text, encoding):
    points = io.read_points(saved(text, encoding=encoding))
    assert (points.coordinates.tolist(), points.names) == ([[20.25, 1234.5], [4, -30]], ("Apex é", "Base"))


@pytest.mark.parametrize(
    ("text", "option", "results"),
    [
        ("1.5 2\n3 4\n", "axis_order", {"xy": [2, 1.5], "yx": [1.5, 2]}),
        ("1,5;2,5\n3,5;4\n", "axis_order", {"xy": [2.5, 1.5], "yx": [1.5, 2.5]}),
        ("1,7,8\n2,9,9\n3,5,5\n", "axis_order", {"xy": [8, 7], "yx": [7, 8]}),
        ("x;y\n1.234;56\n", "decimal", {"point": [56, 1.234], "comma": [56, 1234]}),
        ("Pt-0,true,1,2,3,4\n", "side", {"reference": [4, 3], "moving": [2, 1]}),
    ],
)
def test_what_cannot_be_known_is_asked(saved, text, option, results):
    with pytest.raises(io.AmbiguousFile, match=f"{option}=") as asked:
        io.read_points(saved(text))
    error = pickle.loads(pickle.dumps(asked.value))
    assert (error.option, error.values) == (option, tuple(results))
    for value, first in results.items():
        assert io.read_points(saved(text), **{option: value}).coordinates[0].tolist() == first


def test_pixels_or_world_is_asked_only_where_it_matters(saved):
    path, grid = saved(" ,X,Y,Slice\n1,8,4,3\n"), GRID
    assert io.read_points(path).in_world(Grid(grid.shape)).coordinates.tolist() == [[2, 4, 8]]
    with pytest.raises(io.AmbiguousFile, match="space='pixel' or space='world'"):
        io.read_points(path).in_world(grid)
    assert io.read_points(path, space="pixel").in_world(grid).coordinates.tolist() == [[-35, 12, 9]]
    assert io.read_points(path, space="world").in_world(grid).coordinates.tolist() == [[-35, 4, 8]]
    stated = io.read_points(saved("x [µm],y [nm]\n2000,3e6\n")).in_world(Grid((9, 9), unit="mm"))
    np.testing.assert_allclose(stated.coordinates, [[3, 2]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y\n1,5,2,5\n3,4\n", "line 2 has more cells"),
        ("x,y\n1,2\nlost,?\n3,4\n", "line 3 has '.' where a number"),
        ("x,y,z\n1,2,3\n4,5", "line 3 has 2 cells"),
        ("x;y\n1,5;2.5\n", "same decimal mark"),
        ("x,y,x,y\n1,2,3,4\n", "two columns for one axis"),
        ("point\n3\n1 2\n3 4\n", "announces 3 points and holds 2"),
        ("# CoordinateSystem = IJK\na,1,2,3,1,1\n", "'IJK'"),
    ],
)
def test_faults_are_named(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        io.read_points(saved(text))


def test_bigwarp_with_unplaced_and_inactive_rows(saved):
    rows = ['"a","true","1","2","3","4"', '"b","false","5","6","7","8"', '"c","true","9","1","Infinity","Infinity"']
    pairs = io.read_landmarks(saved("\n".join(rows)))
    np.testing.assert_array_equal(pairs.reference, [[4, 3], [8, 7], [np.nan, np.nan]])
    assert (pairs.moving.tolist(), pairs.active.tolist()) == ([[2, 1], [6, 5], [1, 9]], [True, False, False])
    assert pairs.notes == ("Only one point is placed in pair c.",)
    io.write_landmarks(path := saved(""), pairs)
    assert path.read_text().splitlines()[2] == '"c","false","9.0","1.0","Infinity","Infinity"'


def test_bunwarpj_source_is_moving(saved):
    text = "Index\txSource\tySource\txTarget\tyTarget\n0\t1\t2\t3\t4\n"
    pairs = io.read_landmarks(saved(text, "a.txt")).in_world(Grid((9, 9), 2), Grid((9, 9), 10))
    assert (pairs.reference.tolist(), pairs.moving.tolist()) == ([[8, 6]], [[20, 10]])
    io.write_landmarks(path := saved("", "b.txt"), pairs, reference_grid=Grid((9, 9), 2), moving_grid=Grid((9, 9), 10))
    assert path.read_text() == text


def test_two_sets_of_columns(saved):
    path = saved("before_x,before_y,after_x,after_y\n1,2,3,4\n")
    with pytest.raises(io.AmbiguousFile, match="reference='before' or reference='after'"):
        io.read_landmarks(path)
    assert io.read_landmarks(path, reference="after").reference.tolist() == [[4, 3]]


def test_two_files_pair_by_name(saved):
    pairs = io.read_landmarks(
        saved("name,x,y\na,1,2\nb,3,4\nc,5,6\n"), saved("name,x,y\nC,7,8\nd,0,0\nA,9,1\n", "b.csv")
    )
    assert (pairs.names, pairs.active.tolist()) == (("a", "b", "c", "d"), [True, False, True, False])
    assert pairs.moving[pairs.active].tolist() == [[1, 9], [8, 7]]
    assert pairs.notes == ("Only a.csv has point b.", "Only b.csv has point d.")
    with pytest.raises(io.AmbiguousFile, match="2 points named 'a'"):
        io.read_landmarks(saved("name,x,y\na,1,2\na,3,4\nc,5,6\n"), saved("name,x,y\nc,7,8\na,0,0\n", "b.csv"))


def test_unequal_counts_are_never_cut(saved):
    paths = saved("x,y\n1,2\n3,4\n"), saved("x,y\n5,6\n", "b.csv")
    with pytest.raises(io.AmbiguousFile, match=r"a\.csv has 2 points and b\.csv has 1"):
        io.read_landmarks(*paths)
    pairs = io.read_landmarks(*paths, pair_by="row")
    assert (pairs.active.tolist(), len(pairs.notes)) == ([True, False], 1)


@pytest.mark.parametrize("entry", io.formats_for("points", writing=True), ids=lambda entry: entry.key)
@pytest.mark.parametrize("grid", [GRID, Grid((100, 200), (0.5, 0.25), (10, 7), unit="µm")], ids=["3D", "2D"])
def test_every_point_format_keeps_positions(tmp_path, entry, grid):
    world = grid.to_world(np.array([[3, 10.5, 20.25], [0, 99, 1], [29, 0.125, 150]])[:, -grid.ndim :])
    io.write_points(path := tmp_path / f"a{entry.suffixes[0]}", world, names="abc", grid=grid, format=entry.key)
    points = io.read_points(path, space="pixel" if entry.key == "imagej" else None)
    np.testing.assert_allclose(points.in_world(grid).coordinates, world, atol=1e-9)
    keeps_names = entry.key in ("table", "slicer-json", "slicer-fcsv", "imagej", "napari")
    assert points.names == (("a", "b", "c") if keeps_names else ("", "", ""))


@pytest.mark.parametrize("suffix", [".csv", ".json", ".tsv"])
def test_every_pair_format_keeps_switches_and_gaps(tmp_path, rng, suffix):
    reference, moving = rng.normal(size=(2, 4, 3))
    moving[0] = np.nan
    io.write_landmarks(tmp_path / f"a{suffix}", reference, moving, active=[1, 0, 1, 1], names="abcd")
    pairs = io.read_landmarks(tmp_path / f"a{suffix}")
    np.testing.assert_array_equal([pairs.reference, pairs.moving], [reference, moving])
    assert (pairs.active.tolist(), pairs.names) == ([False, False, True, True], tuple("abcd"))


@pytest.mark.parametrize("suffix", [".csv", ".fcsv", ".mrk.json"])
def test_unplaced_points_survive(tmp_path, suffix):
    io.write_points(tmp_path / f"a{suffix}", [[np.nan] * 3, [1, 2, 3]])
    np.testing.assert_array_equal(io.read_points(tmp_path / f"a{suffix}").coordinates, [[np.nan] * 3, [1, 2, 3]])


def test_names_stay_text_in_spreadsheets(tmp_path):
    names, points = ("=1+1", "+x", "-a", "@b", "'=c", 'say "hi", twice'), np.ones((6, 3))
    io.write_points(tmp_path / "a.csv", points, names=names)
    io.write_points(tmp_path / "b.fcsv", points, names=names)
    io.write_points(tmp_path / "c.csv", points, names=names, format="napari")
    io.write_landmarks(tmp_path / "d.csv", points, points, names=names)
    for path in tmp_path.iterdir():
        assert not any(
            cell.startswith(tuple("=+-@")) for row in csv.reader(path.read_text().splitlines()) for cell in row
        )
        assert io.read_points(path, side="moving").names == names


def test_napari_reads_our_points(tmp_path):
    from napari_builtins.io import csv_to_layer_data

    io.write_points(tmp_path / "a.csv", GRID.to_world([[1, 2, 3], [4, 5, 6]]), grid=GRID, format="napari")
    data, _, kind = csv_to_layer_data(str(tmp_path / "a.csv"))
    assert (data.tolist(), kind) == ([[1, 2, 3], [4, 5, 6]], "points")


@pytest.mark.parametrize("system", ["RAS", "LPS"])
def test_a_nifti_volume_and_its_slicer_landmarks_land_on_each_other(saved, tmp_path, rng, system):
    affine = nibabel.affines.from_matvec(
        nibabel.eulerangles.euler2mat(0.3, -0.2, 0.5) * [-0.8, 1.1, 3], [90, -126, -72]
    )
    volume, voxels = np.zeros((20, 30, 10), np.uint8), np.array([[3, 25, 1], [17, 2, 8], [9, 9, 4]])
    volume[tuple(voxels.T)] = [1, 2, 3]
    nibabel.Nifti1Image(volume, affine).to_filename(tmp_path / "a.nii.gz")
    xyz = (nibabel.affines.apply_affine(affine, voxels) * ([1, 1, 1] if system == "RAS" else [-1, -1, 1])).tolist()
    rows = "".join(f"{n},{x},{y},{z},0,0,0,1,1,1,0,F-{n},,\n" for n, (x, y, z) in enumerate(xyz))
    markup = {"coordinateSystem": system, "controlPoints": [{"position": position} for position in xyz]}
    image = io.read_image(tmp_path / "a.nii.gz")
    for path in (
        saved(f"# CoordinateSystem = {system}\n{rows}", "a.fcsv"),
        saved(json.dumps({"markups": [markup]}), "a.json"),
    ):
        indices = io.read_points(path).in_pixels(image.grid).coordinates
        np.testing.assert_allclose(indices, voxels[:, ::-1], atol=1e-4)
        assert image.data[tuple(indices.round().astype(int).T)].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("cause", "misread"),
    [
        ("pixels", lambda at: at),
        ("world", lambda at: GRID.to_world(GRID.to_world(at))),
        ("ras", lambda at: GRID.to_world(at) * [1, -1, -1]),
        ("axis-order", lambda at: GRID.to_world(at[:, ::-1])),
        ("unit", lambda at: GRID.to_world(at) * 1000),
        ("one-based", lambda at: GRID.to_world(np.vstack([at.round(), [29, 99, 199]]) + 1)),
        ("scale", lambda at: GRID.to_world(at * 4)),
        ("stray", lambda at: GRID.to_world(np.vstack([at, [5.5, 50, 260]]))),
    ],
)
def test_points_outside_get_their_likely_cause(rng, cause, misread):
    at = rng.uniform(0, np.subtract(GRID.shape, 2), (20, 3))
    assert io.points_outside(GRID.to_world(at), GRID) is None
    outside = io.points_outside(misread(at), GRID)
    assert outside.cause == cause
    assert outside.rows.tolist() == np.flatnonzero(~GRID.contains(misread(at))).tolist()


@given(
    st.lists(st.tuples(*[st.floats(-1e9, 1e9)] * 2), min_size=1, max_size=5),
    st.lists(
        st.text(st.characters(exclude_categories=["C"]), min_size=1).map(str.strip), min_size=5, max_size=5, unique=True
    ),
    st.sampled_from([".csv", ".tsv"]),
)
def test_any_names_and_numbers_come_back(tmp_path_factory, rows, names, suffix):
    path = tmp_path_factory.getbasetemp() / f"any{suffix}"
    io.write_points(path, rows, names=names[: len(rows)])
    points = io.read_points(path)
    assert (points.coordinates.tolist(), list(points.names)) == (list(map(list, rows)), names[: len(rows)])
