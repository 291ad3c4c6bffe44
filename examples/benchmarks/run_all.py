"""Print every table of docs/methods/benchmarks.md. That page says what to install."""

import subprocess
import sys
from pathlib import Path

# One process each, so that no benchmark inherits another's threads, workers or memory.
for script, *arguments in [
    ["default_search.py"],
    ["random_shapes.py"],
    ["own_estimator.py"],
    ["indices.py"],
    ["distances.py"],
    ["mixed_tables.py"],
    ["gap.py", "speed"],
    ["after_the_search.py"],
    ["battery.py", "--time"],
    ["out_of_core.py"],
]:
    print(f"## {script}\n", flush=True)
    subprocess.run([sys.executable, Path(__file__).with_name(script), *arguments], check=True)
