"""Private. Code that runs inside the venv under test and knows no framework, installed as `_wheelhound.guest`.

It runs on Python 3.7, uses relative imports, and needs only the standard library.
"""
