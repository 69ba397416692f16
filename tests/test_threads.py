"""Scans hold BLAS to one thread, and leave the process as they found it."""

from threadpoolctl import threadpool_info, threadpool_limits

from gdfit.common.threads import pool


def blas_threads():
    return {found["num_threads"] for found in threadpool_info() if found["user_api"] == "blas"}


def test_overlapping_scans_restore_the_blas_threads():
    with threadpool_limits(2, "blas"):
        first, second = pool(1), pool(1)
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert 1 in blas_threads()
        second.__exit__(None, None, None)
        assert blas_threads() == {2}
