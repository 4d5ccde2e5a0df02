# Copy to .github/workflows/skills.yml, and replace the PLACEHOLDER and its commit.
name: Skills

on:
  pull_request:
  # A run on the default branch fills the cache that pull requests read.
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  skills:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          # The policy, its signers and its reviews are read from the target branch.
          fetch-depth: 0
          persist-credentials: false

      # Your copy of skillhold's repository, at a full commit id.
      - uses: PLACEHOLDER-OWNER/skillhold@0000000000000000000000000000000000000000

      # Later steps have skillhold on their PATH, locked and under the same policy.
      - run: skillhold packs
