"""Private. Code that runs inside the venv under test, where it is installed as `_wheelhound`.

It runs on Python 3.7, uses relative imports, and needs only the standard library, NumPy and the
framework under test.
"""
