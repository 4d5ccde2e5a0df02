# Copy into .gitlab-ci.yml, replace the PLACEHOLDER, and add a pipeline schedule.
# BOT_TOKEN is a masked variable that holds a project access token with the `api` and `write_repository` scopes.
skill-updates:
  # An image of yours that has skillhold, bash, git, curl, jq and CA certificates.
  image: PLACEHOLDER-IMAGE
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  resource_group: skill-updates
  variables:
    GIT_DEPTH: "0"
    BOT: skillhold@$CI_SERVER_HOST
  script:
    - |
      remote=$CI_PROJECT_URL.git requests=$CI_API_V4_URL/projects/$CI_PROJECT_ID/merge_requests
      # The token is in no address and on no command line.
      with_token() { git -c credential.helper= -c 'credential.helper=!f() { echo username=bot; echo "password=$BOT_TOKEN"; }; f' "$@"; }
      api() { curl --fail --silent --show-error --header @<(echo "PRIVATE-TOKEN: $BOT_TOKEN") "$@"; }
      with_token fetch --quiet --prune "$remote" '+refs/heads/skillhold/*:refs/remotes/origin/skillhold/*'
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
        git diff --quiet HEAD "origin/$branch" -- 2>/dev/null || with_token push --quiet --force "$remote" "$branch"
        number=$(api --get --data state=opened --data-urlencode "source_branch=$branch" "$requests" |
          jq 'map(select(.source_project_id == .target_project_id))[0].iid // empty')
        if [ -n "$number" ]; then
          api --output /dev/null --request PUT --data-urlencode "description@$summary" "$requests/$number"
        else
          api --output /dev/null --data-urlencode "description@$summary" --data-urlencode "title=Update $pack" \
            --data-urlencode "source_branch=$branch" --data-urlencode "target_branch=$CI_DEFAULT_BRANCH" "$requests"
        fi
      done 3<<<"$packs"
      exit "$failed"
