# Both hooks run the skillhold on your PATH. They run always: a filter on names would miss a deleted file.
- id: skillhold-verify
  name: skillhold verify
  description: Refuse a commit while packs.toml, packs.lock, the copies and the policy disagree.
  entry: skillhold verify
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0

- id: skillhold-sync
  name: skillhold sync
  description: Make the copies follow packs.lock after a checkout, a merge or a rebase.
  entry: skillhold sync --locked
  language: system
  pass_filenames: false
  always_run: true
  stages: [post-checkout, post-merge, post-rewrite]
  minimum_pre_commit_version: 3.2.0
