repos:
  - repo: local
    hooks:
      - id: lint
        name: ruff, mypy and import rules
        entry: make lint
        language: system
        types: [python]
        pass_filenames: false
