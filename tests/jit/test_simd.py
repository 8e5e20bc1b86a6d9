import numpy as np

from tutti.jit import kernel
from tutti.jit.simd import (
    DOUBLE_LANES,
    LANES,
    add_scaled,
    any_of,
    broadcast,
    load,
    multiply_high,
    padded,
    store,
    store_at_least,
    where,
)


@kernel
def absolute_difference(left, right, out):
    a, b = load(left, 1), load(right, 0)
    store(out, 0, where(a < b, b - a, a - b))
    return any_of(a == broadcast(left[0]))


@kernel
def rectified(total, factor, values, out):
    store_at_least(out, 0, add_scaled(load(total, 0), factor, load(values, 0)), 0.0)


@kernel
def scaled(left, right, out):
    store(out, 0, multiply_high(load(left, 0), load(right, 0)))


def test_each_element_type_has_its_own_width_and_agrees_with_numpy():
    for dtype, width in [(np.uint16, LANES), (np.float32, LANES), (np.float64, DOUBLE_LANES)]:
        left = np.arange(0, 64_000, 1000).astype(dtype)
        right, out = left[::-1].copy(), np.zeros_like(left)
        assert not absolute_difference(left, right, out)
        assert (out[:width] == np.abs(left[1:][:width] - right[:width].astype(float))).all()
        assert not out[width:].any()
        left[width] = left[0]
        assert absolute_difference(left, right, out)


def test_a_floor_replaces_what_is_below_it_and_nan():
    values, out = padded(np.array([-3, 1, np.nan])), np.empty(DOUBLE_LANES)
    rectified(np.ones(DOUBLE_LANES), 2.0, values, out)
    assert out.tolist() == [0, 3, 0] + [1] * (DOUBLE_LANES - 3)


def test_multiply_high_keeps_the_upper_half_of_the_product():
    left, right, out = np.random.default_rng(0).integers(2**16, size=(3, LANES), dtype=np.uint16)
    scaled(left, right, out)
    assert (out == left.astype(np.int64) * right // 2**16).all()
