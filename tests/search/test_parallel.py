"""joblib backends, thread limits, the progress bar and Ctrl-C."""

import os
import signal
import subprocess
import sys
import textwrap
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import psutil
import pytest
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.datasets import make_blobs
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

from skclusterval import ClusterCountSearch, _threads
from skclusterval._threads import map_in_threads, quiet, settings_kept, single_threaded_blas

pytestmark = pytest.mark.filterwarnings(
    "ignore:The best k", "ignore:This process .* is multi-threaded"
)
X, _ = make_blobs(600, 5, centers=12, cluster_std=4, random_state=0)
BACKENDS = ["loky", "threading", "multiprocessing"]


class ThreadReporter(KMeans):
    def fit_predict(self, X, y=None):
        self.threads_ = max(library["num_threads"] for library in threadpool_info())
        return np.arange(len(X)) % self.n_clusters


@pytest.mark.parametrize("backend", BACKENDS[:2])
@pytest.mark.parametrize("estimator", [None, KMeans(n_init=1)])
def test_one_random_state_fixes_everything(estimator, backend):
    serial = ClusterCountSearch(estimator, random_state=3).fit(X)
    with joblib.parallel_config(backend=backend):
        parallel = ClusterCountSearch(estimator, random_state=3, n_jobs=2).fit(X)
    assert np.array_equal(parallel.candidate_labels_, serial.candidate_labels_)
    assert np.array_equal(parallel.results_["davies_bouldin"], serial.results_["davies_bouldin"])


@pytest.mark.parametrize("backend", BACKENDS)
def test_workers_share_the_cores(backend):
    before = threadpool_info()
    with joblib.parallel_config(backend=backend):
        search = ClusterCountSearch(ThreadReporter(), n_jobs=2).fit(X)
    assert search.best_estimator_.threads_ <= max(1, joblib.cpu_count() // 2)
    assert threadpool_info() == before


@pytest.mark.parametrize("n_jobs", [None, 2])
@pytest.mark.parametrize("estimator", [None, KMeans(), AgglomerativeClustering()])
def test_the_bar_counts_fits(estimator, n_jobs, capsys):
    ClusterCountSearch(estimator, n_jobs=n_jobs).fit(X)
    assert capsys.readouterr() == ("", "")
    ClusterCountSearch(estimator, n_jobs=n_jobs, verbose=1).fit(X)
    assert " 9/9 " in capsys.readouterr().err.split("\r")[-1]


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_ctrl_c_stops_the_search_and_its_workers():
    script = """
        import os, signal, sys, time
        from sklearn.cluster import KMeans
        from skclusterval import ClusterCountSearch

        class Endless(KMeans):
            def fit_predict(self, X):
                os.write(1, b"%d\\n" % os.getpid())
                time.sleep(600)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            ClusterCountSearch(Endless(), n_jobs=2, verbose=1).fit([[i] for i in range(20)])
        except KeyboardInterrupt:
            print("stopped", flush=True)
            sys.stdin.read()
    """
    command = [sys.executable, "-c", textwrap.dedent(script)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
        workers = [psutil.Process(int(program.stdout.readline())) for _ in range(2)]
        program.send_signal(signal.SIGINT)
        assert program.stdout.readline() == b"stopped\n"
        assert psutil.wait_procs(workers, timeout=20)[1] == []


def run(script):
    """Run a program with the machine's own thread settings, and return what it prints."""
    environment = {name: value for name, value in os.environ.items() if "_NUM_THREADS" not in name}
    command = [sys.executable, "-c", textwrap.dedent(script)]
    options = {"capture_output": True, "text": True, "timeout": 120, "env": environment}
    return subprocess.run(command, check=True, **options).stdout


@pytest.mark.skipif(os.name != "posix", reason="forks")
def test_a_search_runs_in_a_forked_process_after_one_in_its_parent():
    script = """
        import multiprocessing
        from sklearn.datasets import make_blobs
        from skclusterval import ClusterCountSearch, ClusterSearch

        def search(n_rows):
            X = make_blobs(n_rows, centers=[[0, 0], [20, 0], [0, 20]], random_state=0)[0]
            fitted = ClusterCountSearch(random_state=0).fit(X)
            fitted.predict(X), fitted.score(X)
            return fitted.best_k_, ClusterSearch(random_state=0).fit(X[:300]).best_k_

        search(30_000)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.apply_async(search, [30_000]).get(timeout=60))
    """
    assert run(script) == "(3, 3)\n"


def test_searches_in_two_threads_leave_the_process_as_it_was():
    script = """
        import warnings
        from concurrent.futures import ThreadPoolExecutor
        from sklearn.cluster import KMeans
        from sklearn.datasets import make_blobs
        from threadpoolctl import threadpool_info
        from skclusterval import ClusterCountSearch, Stability

        X = make_blobs(600, centers=[[0, 0], [20, 0], [0, 20]], random_state=0)[0]

        def search(number):
            estimator = KMeans(n_init=1) if number % 3 else None
            fitted = ClusterCountSearch(estimator, k_values=[2, 3, 4], scoring=Stability(3)).fit(X)
            return fitted.report(X), fitted.score(X)

        search(0), search(1)  # libraries may add filters as they are imported
        before = threadpool_info(), list(warnings.filters)
        with ThreadPoolExecutor(2) as threads:
            list(threads.map(search, range(16)))
        print((threadpool_info(), list(warnings.filters)) == before)
    """
    assert run(script) == "True\n"


def test_a_quiet_thread_silences_no_other():
    with (
        warnings.catch_warnings(record=True, action="always") as caught,
        ThreadPoolExecutor(1) as other,
        quiet(),
    ):
        warnings.warn("silenced", stacklevel=1)
        other.submit(warnings.warn, "heard").result()
    assert [str(each.message) for each in caught] == ["heard"]


def test_a_thread_that_finishes_later_does_not_restore_anothers_temporary_limit():
    begun, may_end = threading.Event(), threading.Event()

    def finish_later():
        with settings_kept(), single_threaded_blas():
            begun.set()
            may_end.wait(20)

    with ThreadPoolExecutor(1) as other:
        before = threadpool_info()
        with threadpool_limits(1), settings_kept():
            later = other.submit(finish_later)
            begun.wait(20)
        may_end.set()
        later.result()
    assert threadpool_info() == before


class PerThreadBlas(threading.local):
    """A stand-in for an OpenMP build of OpenBLAS."""

    user_api, filepath, prefix, num_threads = "blas", "libblas.so", "libblas", 2

    def set_num_threads(self, limit):
        self.num_threads = limit

    def info(self, *options, **named):
        return {"user_api": "blas", "num_threads": self.num_threads}


def load_only(monkeypatch, *libraries):
    controller = ThreadpoolController()
    controller.lib_controllers = list(libraries)
    monkeypatch.setattr(_threads, "_all_libraries", lambda: controller)
    monkeypatch.setattr(_threads, "usable_cores", lambda: 4)


def test_a_limit_that_is_per_thread_holds_in_each_of_ours(monkeypatch):
    blas, both_work = PerThreadBlas(), threading.Barrier(2, timeout=20)
    load_only(monkeypatch, blas)

    def limit_seen(_):
        both_work.wait()
        return blas.num_threads

    assert map_in_threads(limit_seen, range(2)) == [1, 1]
    assert blas.num_threads == 2


@pytest.mark.parametrize(("asked", "expected"), [("1", 1), ("3,1", 3), ("", 4), ("0", 4)])
def test_omp_num_threads_counts_where_no_library_is_seen(monkeypatch, asked, expected):
    load_only(monkeypatch)
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    with single_threaded_blas() as allowed:
        assert allowed == expected


def test_a_limit_that_an_estimator_leaves_low_is_raised_again():
    before = threadpool_info()
    with settings_kept():
        threadpool_limits(1, "blas")
    assert threadpool_info() == before
