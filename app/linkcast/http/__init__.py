"""The service over HTTP."""

import os

# Read once, as FAISS loads. Idle search threads would spin on the cores that requests need.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
