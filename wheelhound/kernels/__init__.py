"""Private. The built-in suites and `doctor`'s checks, installed in the venv under test as `_wheelhound.kernels`.

They run on Python 3.7, use relative imports, and need only the standard library, NumPy and the
framework under test. A few references also need SciPy.
"""
