# Copy to .pre-commit-config.yaml, replace the PLACEHOLDER and the commit, and run `pre-commit install`.
default_install_hook_types: [pre-commit, post-checkout, post-merge, post-rewrite]
repos:
  - repo: PLACEHOLDER-URL # your copy of skillhold's repository
    rev: "0000000000000000000000000000000000000000" # a full commit id
    hooks:
      - id: skillhold-verify
      # Only if git ignores the copies. It installs whatever the branch that you check out pins,
      # so set SKILLHOLD_POLICY before you check out a stranger's.
      - id: skillhold-sync
