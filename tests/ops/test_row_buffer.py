import weakref

import torch
from hypothesis import given
from hypothesis import strategies as st

from owcd.algorithms import predictor
from owcd.ops.row_buffer import RowBuffer
from tests.algorithms.test_devices import algorithm_and_batch


@given(
    sizes=st.lists(st.integers(0, 5), min_size=1, max_size=6),
    shape=st.lists(st.integers(1, 3), max_size=2),
    dtype=st.sampled_from([torch.float32, torch.float64, torch.int64, torch.bool]),
    spare=st.integers(0, 3),
)
def test_it_joins_as_cat_does(sizes, shape, dtype, spare):
    parts = [torch.randint(3, (size, *shape)).to(dtype) for size in sizes]
    buffer = RowBuffer(sum(sizes) + spare)
    for part in parts:
        buffer.append(part)
    torch.testing.assert_close(buffer.joined(), torch.cat(parts), rtol=0, atol=0)


def test_a_pass_over_all_rows_keeps_no_earlier_batchs_result_alive(monkeypatch):
    monkeypatch.setattr(predictor, "sweep_batch_size", lambda inputs: 4)
    algorithm, _ = algorithm_and_batch("TRAILER")
    inputs, results, alive = torch.randn(43, 3), [], []

    def measure(rows, ids):
        alive.append(sum(result() is not None for result in results))
        doubled = 2 * rows
        results.append(weakref.ref(doubled))
        return {"doubled": doubled, "ids": ids}

    found = algorithm.sweep(inputs, measure, first_row=2)
    assert found["doubled"].equal(2 * inputs[2:])
    assert found["ids"].tolist() == list(range(2, 43))
    assert len(alive) == 11
    assert max(alive) <= 1
