# Copy into .gitlab-ci.yml, and replace the PLACEHOLDER.
skills:
  # An image of yours that has skillhold, git and CA certificates.
  image: PLACEHOLDER-IMAGE
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    # GitLab caches only what is inside the checkout. Nothing in a store is trusted.
    SKILLHOLD_STORE: $CI_PROJECT_DIR/.skillhold-store
    SKILLHOLD_LOCKED: "true"
    GIT_DEPTH: "0"
  cache:
    key:
      prefix: skillhold-store
      files: [packs.lock]
    paths: [.skillhold-store]
  script:
    - |
      if [ -n "${CI_MERGE_REQUEST_TARGET_BRANCH_NAME:-}" ]; then
        # In a fork's own pipeline, origin is the fork.
        target=origin
        [ "$CI_PROJECT_ID" = "$CI_MERGE_REQUEST_PROJECT_ID" ] || target=$CI_MERGE_REQUEST_PROJECT_URL.git
        git fetch --quiet --no-tags "$target" "refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
        base=$(mktemp -d)
        git worktree add --quiet --detach "$base" FETCH_HEAD
        export SKILLHOLD_POLICY="$base/packs.toml"
        # The merge request may have put links at these names.
        rm -rf skills-diff.md
        [ ! -L .skillhold-store ] || rm .skillhold-store
        skillhold diff --since "$(git merge-base FETCH_HEAD HEAD)" --format markdown >skills-diff.md ||
          echo "**The changes to pinned skills could not be shown.** The job's log says why." >skills-diff.md
      fi
    - skillhold sync --locked
    - skillhold verify --deep
  artifacts:
    when: always
    expose_as: Changes to pinned skills
    paths: [skills-diff.md]
