name: skillhold
description: Restore the pinned skills, prove them against packs.lock, and summarise what a pull request changes

inputs:
  version:
    description: The version of the skillhold wheel that pip installs, such as 0.2.0. PIP_INDEX_URL names the index.
    default: ""
  binary:
    description: The path of a skillhold binary. Without this or `version`, cargo builds this action's own checkout.
    default: ""
  project:
    description: The folder that holds packs.toml, relative to the workspace.
    default: .
  policy:
    description: >-
      The policy that must pass besides the project's own: `base` for the one in the base's packs.toml,
      the path of a policy file outside the project's checkout, a repository as SOURCE@REV, or `none`.
    default: base
  base:
    description: The git revision that is trusted, and compared with. If empty, a pull request's target branch.
    default: ""
  cache:
    description: Whether to cache the store, `true` or `false`.
    default: "true"

runs:
  using: composite
  steps:
    - name: Install skillhold
      shell: bash
      run: '"$GITHUB_ACTION_PATH/recipes/action/install"'
      env:
        BINARY: ${{ inputs.binary }}
        VERSION: ${{ inputs.version }}

    - name: Choose the policy
      id: prepare
      shell: bash
      run: '"$GITHUB_ACTION_PATH/recipes/action/prepare"'
      env:
        PROJECT: ${{ inputs.project }}
        POLICY: ${{ inputs.policy }}
        BASE: ${{ inputs.base }}

    - name: Cache the store
      if: inputs.cache == 'true'
      uses: actions/cache@8b402f58fbc84540c8b491a91e594a4576fec3d7 # v5.0.2
      with:
        path: ${{ steps.prepare.outputs.store }}
        key: skillhold-store-${{ steps.prepare.outputs.lock }}

    # Before the checks, so that a reviewer can read a change that still lacks approval.
    - name: Summarise the change
      if: steps.prepare.outputs.since != ''
      shell: bash
      run: '"$GITHUB_ACTION_PATH/recipes/action/summarise"'
      env:
        SINCE: ${{ steps.prepare.outputs.since }}

    - name: Restore and verify
      shell: bash
      run: |
        skillhold sync --locked
        skillhold verify --deep
