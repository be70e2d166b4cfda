"""Which of the host's variables reach code under test. Anything else needs `--env`."""

import os
import re

from wheelhound._core.secrets import is_secret

# These change results, so they are part of what makes two runs comparable.
_TUNING = re.compile(
    r"LD_LIBRARY_PATH|DYLD_LIBRARY_PATH|TZ|CC|CXX|(CUDA|CUDNN|CUBLAS|NVIDIA|NCCL|HIP|ROCM|XPU|FLAGS|GLOG|OMP|MKL"
    r"|KMP|OPENBLAS|DNNL|ONEDNN|PADDLE)_\w+"
)
_SYSTEM = re.compile(
    r"PATH|HOME|USER|LOGNAME|SHELL|TMPDIR|TEMP|TMP|LANG|LANGUAGE|LC_\w+|DISPLAY|XDG_CACHE_HOME|SYSTEMROOT"
    r"|USERPROFILE|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|(?i:(https?|no|all)_proxy)"
)


def _matching(pattern: re.Pattern[str]) -> dict[str, str]:
    return {k: v for k, v in os.environ.items() if pattern.fullmatch(k) and not is_secret(k, v)}


def tuning() -> dict[str, str]:
    return _matching(_TUNING)


def inherited() -> dict[str, str]:
    return {"PATH": os.defpath} | _matching(_SYSTEM) | tuning()
