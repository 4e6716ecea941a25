import numpy as np
import pytest

from ortsmith.base.errors import OrtsmithError
from ortsmith.models.cases.values import DTYPES, read_values, write_values


def round_trip(tmp_path, value):
    write_values(tmp_path / "values", {"näme": value})
    return read_values(tmp_path / "values")["näme"]


@pytest.mark.parametrize("dtype", DTYPES.values())
@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3)])
def test_tensors_keep_type_shape_and_content(tmp_path, dtype, shape):
    tensor = np.arange(np.prod(shape)).reshape(shape).astype(dtype)
    np.testing.assert_array_equal(round_trip(tmp_path, tensor), tensor, strict=True)


def test_byte_order_and_strides_do_not_change_a_tensor(tmp_path):
    assert round_trip(tmp_path, np.array([[1, 2], [3, 4]], ">i4").T).tolist() == [[1, 3], [2, 4]]


def test_strings_come_back_as_objects(tmp_path):
    assert round_trip(tmp_path, np.array([["", "a\0", "語"]], object)).tolist() == [["", "a\0", "語"]]
    assert round_trip(tmp_path, np.array(["from", "npz"])).dtype == object


def test_maps_keep_their_types(tmp_path):
    singles, doubles, texts, empty = round_trip(tmp_path, [{"b": 0.5, "a": 0.25}, {3: np.float64(0.1)}, {1: "x"}, {}])
    assert (singles, doubles, texts, empty) == ({"a": 0.25, "b": 0.5}, {3: 0.1}, {1: "x"}, {})
    assert (type(singles["a"]), type(doubles[3])) == (np.float32, np.float64)


def test_a_file_cut_anywhere_is_refused(tmp_path):
    path = tmp_path / "values"
    write_values(path, {"x": [np.ones(2)]})
    whole = path.read_bytes()
    for size in range(len(whole)):
        path.write_bytes(whole[:size])
        with pytest.raises(OrtsmithError, match="cannot read it"):
            read_values(path)


@pytest.mark.parametrize("array", [np.array([None]), np.array([1j])])
def test_what_no_model_takes_is_refused_and_leaves_no_file(tmp_path, array):
    with pytest.raises(OrtsmithError):
        write_values(tmp_path / "values", {"x": array})
    assert not list(tmp_path.iterdir())
