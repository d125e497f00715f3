"""Whatever is done with napari's own tools, each point keeps its partner."""

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from napari.layers import Points

from napari_supple import Grid
from napari_supple._compute.core.progress import silent
from napari_supple._gui.workbench.points_link import PointsLink
from napari_supple._workflows.workbench.bench import Workbench
from napari_supple._workflows.workbench.geometry import Geometry
from napari_supple._workflows.workbench.pair import MOVING, REFERENCE, SIDES
from tests.mouse import settle

SHIFT = np.array([7.0, -5.0])
SITES = np.random.default_rng(0).permutation(np.mgrid[100:2000:200, 100:2000:200].reshape(2, -1).T)
sides, picks = st.sampled_from(SIDES), st.integers(0, 1000)


def site_of(side, point):
    return int(np.argmin(np.linalg.norm(SITES + side * SHIFT - point, axis=1)))


class Editing(RuleBasedStateMachine):
    """Each landmark lies at a site of its own, so its true partner is known however it was edited."""

    def __init__(self):
        super().__init__()
        self.bench, self.used = Workbench(), 0
        for side in SIDES:
            self.bench.set_image(side, Geometry((2000, 2000), ("space",) * 2, Grid((2000, 2000))), None, None)
        self.links = [PointsLink(self.bench, side, Points(ndim=2), owned=True) for side in (*SIDES, MOVING)]
        for _ in range(5):
            self.add_pair(REFERENCE)

    def refresh(self):
        problem = self.bench.problem()
        self.bench.solution = problem and problem.solve(silent)
        for link in self.links:
            link.write()

    def row(self, side, pick):
        return pick % len(self.links[side].ids)

    def has_spare_pairs(self):
        return len(self.bench.problem().pairs) > 5

    @rule(first=sides)
    def add_pair(self, first):
        for side in (first, 1 - first):
            self.links[side].layer.add(SITES[self.used] + side * SHIFT)
            self.refresh()
        self.used += 1

    @rule(side=sides, pick=picks, nudge=st.sampled_from([-0.5, 0.25]))
    def drag(self, side, pick, nudge):
        layer, row = self.links[side].layer, self.row(side, pick)
        layer.events.data(value=layer.data, action="changing", data_indices=(row,), vertex_indices=((),))
        for _ in range(2):
            layer.data[row] += nudge
            layer.refresh()
        layer.events.data(value=layer.data, action="changed", data_indices=(row,), vertex_indices=((),))

    @precondition(has_spare_pairs)
    @rule(side=sides, pick=picks, how=st.sampled_from(["remove", "assign", "hidden"]))
    def delete(self, side, pick, how):
        layer, row = self.links[side].layer, self.row(side, pick)
        layer.visible = how != "hidden"
        if how == "assign":
            layer.data = np.delete(layer.data, row, axis=0)
        else:
            layer.remove([row])
        layer.visible = True

    @precondition(lambda self: any(not pair.complete for pair in self.bench.pairs))
    @rule(pick=picks)
    def put_back(self, pick):
        halves = [pair for pair in self.bench.pairs if not pair.complete]
        pair = halves[pick % len(halves)]
        side = pair.points.index(None)
        self.links[side].layer.add(SITES[site_of(1 - side, pair.points[1 - side])] + side * SHIFT + 0.5)

    @rule(side=sides, pick=picks)
    def paste_and_remove_the_copy(self, side, pick):
        layer, before = self.links[side].layer, self.bench.pairs
        layer.selected_data = {self.row(side, pick)}
        layer._copy_data()
        layer._paste_data()
        self.refresh()
        assert self.bench.pairs[: len(before)] == before
        assert not self.bench.pairs[-1].complete
        layer.remove([len(layer.data) - 1])
        assert self.bench.pairs == before
        self.bench.start_over(before)

    @precondition(has_spare_pairs)
    @rule(pick=picks)
    def delete_row(self, pick):
        self.bench.delete([self.bench.pairs[pick % len(self.bench.pairs)].id])

    @rule(steps=st.sampled_from([-1, 1]))
    def undo_or_redo(self, steps):
        self.bench.step(steps)
        if sum(pair.complete for pair in self.bench.pairs) < 5:
            self.bench.step(1)

    @invariant()
    def every_point_has_its_own_partner_and_label(self):
        self.refresh()
        assert len({pair.name for pair in self.bench.pairs}) == len(self.bench.pairs)
        for pair in self.bench.pairs:
            assert len({site_of(side, point) for side, point in enumerate(pair.points) if point}) == 1
        for side, link in zip((*SIDES, MOVING), self.links, strict=True):
            drawn = dict(zip(link.layer.features["pair"], map(tuple, link.layer.data.tolist()), strict=True))
            assert drawn == {pair.name: pair.points[side] for pair in self.bench.pairs if pair.points[side]}
            assert link.layer.text.string._values.tolist() == list(drawn)


TestEditing = Editing.TestCase
TestEditing.settings = settings(max_examples=12, stateful_step_count=20)


def test_a_new_landmark_does_not_take_the_place_of_a_deleted_one(viewer, shifted):
    viewer.layers["a clicks"].remove([3])
    settle(shifted.dock)
    for name, point in (("a clicks", (35, 45)), ("b clicks", (37, 48))):
        viewer.layers[name].add(point)
        settle(shifted.dock)
    assert shifted.points(REFERENCE)["3"] is None
    assert shifted.bench.pairs[-1].points == ((35, 45), (37, 48))


def test_layers_are_adopted_by_name_and_keep_the_users_features(viewer, start, image, spots):
    viewer.add_image(image, name="a")
    viewer.add_image(image, name="b")
    names = np.array([*"abcdefg", "{x}<b>"])
    first = viewer.add_points(spots.copy(), features={"Name": names, "area": np.arange(8.0)}, size=2)
    viewer.add_points(spots[:0:-1] + 1, features={"name": names[:0:-1]})
    user = start()
    assert "Press Adopt" in user.dock.guide.text()
    assert list(first.features) == ["Name", "area"]
    assert user.press(user.dock.adoption.button) == "Adopted 7 pairs by the feature 'name'; 1 point without a partner."
    np.testing.assert_array_equal(first.data, spots)
    np.testing.assert_allclose(user.bench.solution.registration.transform([[3, 3]]), [[4, 4]])
    assert first.text.values.tolist() == names.tolist()
    assert not user.dock.controls.undo.isEnabled()
    user.click_cell("c")
    user.press(user.dock.controls.delete)
    user.press(user.dock.controls.undo)
    assert dict(zip(first.features["Name"], first.features["area"], strict=True)) == dict(
        zip(names, range(8), strict=True)
    )


@pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning")
@pytest.mark.parametrize(("count", "message"), [(7, "8 reference points and 7 moving"), (8, "NaN")])
def test_layers_that_cannot_be_paired_are_left_alone(viewer, adopted, image, spots, count, message):
    user = adopted(image, image, spots, spots[:7] if count == 7 else np.vstack([spots[:7], [[np.nan, 1]]]))
    assert message in user.dock.details.text()
    assert not user.bench.pairs
    assert viewer.layers["a clicks"].features.empty


def test_the_table_switches_pins_sorts_renames_and_selects(viewer, start):
    user = start("sections")
    dock, bench = user.dock, user.bench
    dock.table.sortByColumn(3, dock.table.horizontalHeader().sortIndicatorOrder().DescendingOrder)
    settle(dock)
    assert {pair.name for pair in dock.table.pairs.rows[:2]} == {"11", "26"}
    assert dock.table.pairs.index(0, 4).data() == "suspect"
    for name in ("11", "26"):
        user.click_cell(name, 1)
    assert "no suspect pairs" in dock.headline.text()
    user.click_cell("3", 2)
    np.testing.assert_allclose(
        bench.solution.partner(REFERENCE, bench.pairs[3].points[0]), bench.pairs[3].points[1], atol=1e-6
    )
    user.click_cell("3")
    assert [set(viewer.layers[f"{name} points"].selected_data) for name in ("reference", "moving")] == [{3}, {3}]
    viewer.layers["moving points"].selected_data = {9}
    settle(dock)
    (index,) = dock.table.selectionModel().selectedRows()
    assert index.data() == "9"
    dock.table.pairs.setData(index, "3")
    assert "Another pair" in dock.details.text()
    dock.table.pairs.setData(index, "apex")
    settle(dock)
    assert viewer.layers["reference points"].features["pair"][9] == "apex"
