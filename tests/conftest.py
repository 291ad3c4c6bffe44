"""Settings that must stand before NumPy and scikit-learn are imported."""

import os

# Idle threads of OpenMP and OpenBLAS spin by default, which starves the other test processes.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
