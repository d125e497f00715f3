import csv
import json
from pathlib import Path

import numpy as np
import pytest

from napari_supple import InputError, data, embed_stack
from napari_supple._compute.manifold.placing import place_frames
from napari_supple.io.embedding_file import read_embedding, write_embedding

FIXTURE = Path(__file__).parents[1] / "fixtures" / "version-1.embedding.json"


def test_a_reopened_embedding_does_what_the_original_did(tmp_path):
    stack = data.gait(n_frames=90, size=32).stack
    stack[4], stack[9] = 0, stack[8]
    embedding = embed_stack(stack, metric="gamma", mask=np.tri(32, k=9), smoothing=1).rotated(30)
    write_embedding(tmp_path / "a.json", embedding)
    reopened = read_embedding(tmp_path / "a.json")
    np.testing.assert_equal(reopened.features, embedding.features)
    np.testing.assert_equal(vars(reopened.settings), vars(embedding.settings))
    assert reopened.notes == embedding.notes
    np.testing.assert_array_equal(*(place_frames(stack, each, stack[:3] + 1) for each in (embedding, reopened)))
    with pytest.raises(InputError, match="Embed the stack again"):
        reopened.refit(n_neighbors=4)


def test_a_function_is_not_stored(tmp_path):
    write_embedding(tmp_path / "a.json", embed_stack(np.tri(5), metric=lambda a, b: np.abs(a - b).sum()))
    with pytest.raises(InputError, match="function"):
        place_frames(np.tri(5), read_embedding(tmp_path / "a.json"), np.ones(5))


def test_version_1_opens_and_exports(tmp_path):
    embedding = read_embedding(FIXTURE)
    np.testing.assert_allclose(embedding.coordinates[:, 0], [-3, -1, np.nan, 4, -1], atol=1e-6)
    assert embedding.settings.mask.tolist() == [True, False]
    write_embedding(tmp_path / "a.csv", embedding)
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert [(row["frame"], row["first_copy"]) for row in rows] == list(zip("01234", "01231", strict=True))
    assert (rows[2]["axis_0"], float(rows[3]["axis_0"])) == ("", pytest.approx(4))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "Update Supple"),
        ({"first_copy": [0, 1, 2, 3, 9]}, "cannot be read"),
        ({"neighbors": [[2], [0], None, [1], [0]]}, "do not agree"),
        ({"coordinates": [None] * 5}, "same frames"),
        ({"residual_variance": "high"}, "damaged at residual_variance"),
    ],
)
def test_a_damaged_file_is_refused_by_name(change, message, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(json.loads(FIXTURE.read_text()) | change))
    with pytest.raises(InputError, match=f"a.json.*{message}"):
        read_embedding(tmp_path / "a.json")
