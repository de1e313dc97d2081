import numpy as np
import pytest

from hiploader import Out
from kernels import SOURCE, add, copy


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "u8", "f2", "f4", "f8", "c8", "c16"])
def test_each_type_makes_the_round_trip(loader, dtype):
    x = np.arange(24).reshape(2, 3, 4).astype(dtype)
    step = loader.launch(**copy(x, Out(want=x), x.nbytes)).raise_for_status()
    np.testing.assert_array_equal(step.outputs[0], x, strict=True)


class Exported:
    """An array of another library, which offers only DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


GRID = np.arange(12, dtype="f").reshape(3, 4)
LARGE = np.arange(1 << 22, dtype="f").reshape(1 << 10, -1)


@pytest.mark.parametrize(
    "x",
    [GRID.T, GRID[::-1, ::2], GRID.astype(">f4"), np.broadcast_to(GRID, (2, 3, 4)), GRID[:0], GRID[1, 1, ...]]
    + [LARGE, LARGE.T],
    ids=["fortran", "strided", "big-endian", "broadcast", "empty", "no axes", "large", "large fortran"],
)
def test_any_layout_arrives_in_c_order(loader, x):
    step = loader.launch(**add(x, x, want=np.asarray(x + x))).raise_for_status()
    np.testing.assert_array_equal(step.outputs[0], np.asarray(x + x), strict=True)


def test_the_standard_protocols(loader):
    for x in Exported(GRID), memoryview(GRID):
        assert loader.launch(**copy(x, Out(want=GRID), GRID.nbytes))


def test_a_buffer_that_is_changed_in_place(loader):
    x = np.arange(8, dtype="i")
    step = loader.launch(**copy(x[::-1], Out(fill=x), 8)).raise_for_status()
    assert step.outputs[0].tolist() == [7, 6, 2, 3, 4, 5, 6, 7]
    assert x.tolist() == list(range(8))


def test_the_result_of_a_reduction_can_be_wanted(loader):
    x = np.arange(5)
    step = loader.launch(**copy(np.array(10), Out(want=x.sum()), 8)).raise_for_status()
    np.testing.assert_array_equal(step.outputs[0], np.array(10), strict=True)
    assert loader.launch(**copy(np.array(9), Out(want=x.sum()), 8)).status == "fail"


def test_an_output_cannot_replace_what_is_wanted(loader):
    assert "overlaps" in loader.launch(**copy(GRID, "f32:12,want=shm:0:f32:12,save=shm:0:f32:12", 48)).message


def test_an_array_of_several_pieces(loader):
    x = np.arange(2**23 + 5, dtype="i")
    step = loader.launch(**copy(GRID, Out(fill=x, want=x), 0)).raise_for_status()
    assert np.array_equal(step.outputs[0], x)


def test_a_large_buffer_is_filled_to_its_end(loader):
    count = 5 * 2**16 + 3
    assert loader.launch(**copy(GRID, Out(count, "f2", fill=3, want=3), 0)).raise_for_status().compared == count
    assert loader.launch(**copy(GRID, Out(count), 8)).message.startswith(f"argument 2: {count - 2:,} of")


def test_unwritten_elements_fail_unless_that_is_meant(loader):
    assert "never written" in loader.launch(**copy(GRID, Out(12), 8)).message
    assert loader.launch(**copy(GRID, Out(want=GRID, partial=True), 8)).compared == 2


def test_bfloat16_comes_back_as_float32(loader):
    out = Out(dtype="bf16", fill="iota", want=np.arange(0.0, 16, 2))
    step = loader.launch(code=SOURCE, kernel="twice", grid=1, block=8, args=[out, 8]).raise_for_status()
    np.testing.assert_array_equal(step.outputs[0], np.arange(0, 16, 2, "f"), strict=True)


@pytest.mark.parametrize(
    ("dtype", "codes", "numbers"),
    [
        ("f8e4m3", [1, 0x38, 0xC4, 0x7E, 0x7F], [2**-9, 1, -3, 448, np.nan]),
        ("f8e5m2", [1, 0x3C, 0xC2, 0x7B, 0xFC], [2**-16, 1, -3, 57344, -np.inf]),
    ],
)
def test_fp8_comes_back_as_float32(loader, dtype, codes, numbers):
    want = np.array(numbers, "f")
    step = loader.launch(**copy(np.array(codes, "u1"), Out(dtype=dtype, want=want), 5)).raise_for_status()
    np.testing.assert_array_equal(step.outputs[0], want, strict=True)


@pytest.mark.parametrize(
    ("value", "message"),
    [(np.array(["a"]), "no kernel has"), ({}, "no kernel has"), (Out(), "needs a shape"), (Out(3, fill=GRID), "3x4")]
    + [(Out(3, "i8"), "int8 to loader but int64"), (Out(3, "u8"), "uint8 to loader but uint64")]
    + [(Out(want=np.ma.masked_less(GRID, 1)), "no mask"), (Out(np.array([1, 2, 3])), "is a shape")],
)
def test_a_bad_argument_is_named(loader, value, message):
    with pytest.raises(TypeError, match=message):
        loader.launch(**copy(GRID, value, 1))


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_pytorch(loader, device):
    torch = pytest.importorskip("torch")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("PyTorch sees no GPU")
    x = torch.randn(5, 7, device=device, requires_grad=True).T
    step = loader.launch(code=SOURCE, kernel="add", grid=1, block=64, args=[x, x, Out(want=x + x), x.numel()])
    assert step.raise_for_status().outputs[0].tolist() == (x + x).tolist()

    x = x.bfloat16()
    out = Out(x.shape, torch.bfloat16, fill=x, want=2 * x)
    step = loader.launch(code=SOURCE, kernel="twice", grid=1, block=64, args=[out, x.numel()])
    assert step.raise_for_status().outputs[0].tolist() == (2 * x).tolist()

    for dtype in torch.float8_e4m3fn, torch.float8_e5m2:
        x = torch.arange(0x7D, dtype=torch.uint8, device=device).view(dtype)
        step = loader.launch(**copy(x, Out(want=x), x.numel()))
        assert step.raise_for_status().outputs[0].tolist() == x.float().tolist()


def test_cupy(loader):
    x = pytest.importorskip("cupy").asarray(GRID).T
    np.testing.assert_array_equal(loader.launch(**add(x, x)).raise_for_status().outputs[0], 2 * GRID.T)


def test_dlpack_from_a_gpu(loader):
    x = pytest.importorskip("cupy", minversion="14").asarray(GRID)
    assert loader.launch(**copy(Exported(x), Out(want=GRID), GRID.nbytes))
