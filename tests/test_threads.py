import os
import subprocess
import sys
import time
from threading import Event

import pytest
from threadpoolctl import ThreadpoolController

from moodbag._native.threads import _SerialBlas, in_threads, meanwhile, own_threads, thread_count


@pytest.mark.parametrize("count", [1, 2, 5])
def test_results_come_in_order_and_work_starts_no_further_threads(count):
    def work(item):
        time.sleep(item % 3 / 1000)
        return item, thread_count()

    with own_threads(count):
        assert list(in_threads(work, range(40))) == [(item, 1) for item in range(40)]
        assert thread_count() == count


def test_blas_has_one_thread_until_the_last_of_two_overlapping_fits_ends():
    blas, serial = ThreadpoolController().select(user_api="blas"), _SerialBlas()

    def counts():
        return {library["num_threads"] for library in blas.info()}

    with blas.limit(limits=2):
        with serial:
            serial.__enter__()
        assert counts() == {1}
        serial.__exit__()
        assert counts() == {2}


def test_after_an_error_no_work_goes_on():
    running = set()

    def work(item):
        running.add(item)
        time.sleep(0.02 * (item > 0))
        running.remove(item)
        return 1 / item

    with own_threads(3), pytest.raises(ZeroDivisionError):
        list(in_threads(work, range(20)))
    assert not running


def test_without_torch_the_usual_variable_limits_the_threads():
    code = "import sys; from moodbag._native.threads import thread_count; print(thread_count(), 'torch' in sys.modules)"
    said = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"OMP_NUM_THREADS": "3"})
    assert said.split() == [b"3", b"False"]


def test_the_first_items_error_is_raised_though_a_later_one_fails_sooner():
    def work(item):
        time.sleep(0.05 * (item == 0))
        raise ValueError(item)

    for _ in range(5):
        with own_threads(2), pytest.raises(ValueError, match="0"):
            list(in_threads(lambda item: work(item) if item != 1 else time.sleep(0.01), range(4)))


def test_work_meanwhile_ends_with_its_block_and_never_fails_it():
    done, started = [], Event()

    def endless():
        started.set()
        while True:
            list(in_threads(abs, [1, 2]))

    with own_threads(2):
        with meanwhile(lambda: done.append(thread_count()) or 1 / 0):
            pass
        assert done == [2]
        with pytest.raises(KeyboardInterrupt), meanwhile(endless):
            started.wait()
            raise KeyboardInterrupt
    with own_threads(1), meanwhile(lambda: done.append(1)):
        pass
    assert done == [2]
