# Copy to .github/workflows/skill-updates.yml, and replace the PLACEHOLDER and its commit.
name: Skill updates

on:
  schedule:
    - cron: "17 6 * * 1"
  workflow_dispatch:

permissions: {}

concurrency: skill-updates

jobs:
  propose:
    runs-on: ubuntu-latest
    permissions:
      contents: write # to push a branch for each pack
      pull-requests: write # to open its pull request
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          fetch-depth: 0
          persist-credentials: false

      # Your copy of skillhold's repository, at a full commit id.
      - run: cargo install --locked --git https://github.com/PLACEHOLDER-OWNER/skillhold --rev 0000000000000000000000000000000000000000

      - name: Open a pull request for each pack
        env:
          # A pull request that is opened with this token starts no workflow. An app's token does.
          GH_TOKEN: ${{ github.token }}
          BOT: 41898282+github-actions[bot]@users.noreply.github.com
        run: |
          gh auth setup-git
          base=$(git rev-parse HEAD) summary=$(mktemp) failed=0
          packs=$(skillhold outdated) || failed=1
          while IFS=$'\t' read -r -u 3 pack _; do
            [ -n "$pack" ] || continue
            branch=skillhold/$pack
            # A person may have added consent or a review there.
            others=$(git log --format=%ae "$base..origin/$branch" 2>/dev/null | grep -vxF "$BOT" || true)
            [ -z "$others" ] || continue
            git checkout --quiet --force -B "$branch" "$base"
            skillhold update --propose -- "$pack" >"$summary" || { failed=1; continue; }
            git diff --quiet && continue
            git -c user.name=skillhold -c user.email="$BOT" commit --quiet --all --message "Update $pack"
            git diff --quiet HEAD "origin/$branch" -- 2>/dev/null || git push --quiet --force origin "$branch"
            number=$(gh pr list --head "$branch" --json number,isCrossRepository --jq 'map(select(.isCrossRepository | not))[0].number // empty')
            if [ -n "$number" ]; then
              gh pr edit "$number" --body-file "$summary"
            else
              gh pr create --head "$branch" --title "Update $pack" --body-file "$summary"
            fi
          done 3<<<"$packs"
          exit "$failed"
