# Like pre-commit-config.yaml, but pre-commit installs skillhold itself, from the wheel of one version.
# Copy to .pre-commit-config.yaml, replace the PLACEHOLDER, and run `pre-commit install`.
default_install_hook_types: [pre-commit, post-checkout, post-merge, post-rewrite]
repos:
  - repo: local
    hooks:
      - id: skillhold-verify
        name: skillhold verify
        entry: skillhold verify
        language: python
        additional_dependencies: &skillhold
          - --index-url=PLACEHOLDER-INDEX # your Python index, with the wheels and setuptools
          - --only-binary=skillhold
          - skillhold==0.2.0
        pass_filenames: false
        always_run: true
        stages: [pre-commit, pre-merge-commit, pre-push, manual]
      # Only if git ignores the copies. It installs whatever the branch that you check out pins,
      # so set SKILLHOLD_POLICY before you check out a stranger's.
      - id: skillhold-sync
        name: skillhold sync
        entry: skillhold sync --locked
        language: python
        additional_dependencies: *skillhold
        pass_filenames: false
        always_run: true
        stages: [post-checkout, post-merge, post-rewrite]
