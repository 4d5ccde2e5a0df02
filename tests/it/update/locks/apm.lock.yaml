lockfile_version: '1'
apm_version: 0.35.0
dependencies:
- repo_url: o/kit
  name: kit
  host: git.example
  resolved_commit: COMMIT
  resolved_ref: v1.0.0
  version: unknown
  package_type: skill_bundle
  deployed_files:
  - .claude/skills/alpha
  - .claude/skills/alpha/SKILL.md
  - .claude/skills/alpha/Zeta.md
  - .claude/skills/alpha/assets/A.txt
  - .claude/skills/alpha/assets/a-b.txt
  - .claude/skills/alpha/assets/a_b.txt
  - .claude/skills/alpha/assets/é.txt
  - .claude/skills/alpha/metadata.json
  - .claude/skills/alpha/scripts/run.sh
  - .claude/skills/beta
  - .claude/skills/beta/SKILL.md
  - .claude/skills/gamma
  - .claude/skills/gamma/README.md
  - .claude/skills/gamma/SKILL.md
  deployed_file_hashes:
    .claude/skills/alpha/SKILL.md: sha256:b94b5b6819d7843e04497153577aa7ed6131324a0b774bef2babfb788c1787f2
    .claude/skills/alpha/Zeta.md: sha256:b7479f09ccdabccfdf8c08c2476c5fa68f39e8601da9cdcc0f82c35806f00de1
    .claude/skills/alpha/assets/A.txt: sha256:06e80f5ea76b8f705cd9246b4beada122634bccb8cb34dcbaea4f3b616a11de5
    .claude/skills/alpha/assets/a-b.txt: sha256:257aa05e79a917414d53deacc821ad498c31c68e503b7452948e79ad66bfba3b
    .claude/skills/alpha/assets/a_b.txt: sha256:c23d0c8918cd64804ef1872ba92a898f339d97cd797b2d03e8710524ee8d7f49
    .claude/skills/alpha/assets/é.txt: sha256:806968cb44dc6c56bd54d40a5d01501b0f22c8b89f331cf6c25c7c8eba9d9b41
    .claude/skills/alpha/metadata.json: sha256:8b5bfc6ced06222528f0e7a0e382a68dd6483777154eee4813ea397475f88ec0
    .claude/skills/alpha/scripts/run.sh: sha256:a17fcf0a2f50e2d495e4f90ce263410edc183add6c62699a2facbccf60410f74
    .claude/skills/beta/SKILL.md: sha256:4fe8995e73d12fdce6bdbbca1499c63b7ab25f35976d9b60a173118065c37ac0
    .claude/skills/gamma/README.md: sha256:59e4decbf645f8ba7c4744df2b059f1eda9f053cbd59928dd659567397f55a76
    .claude/skills/gamma/SKILL.md: sha256:59e4decbf645f8ba7c4744df2b059f1eda9f053cbd59928dd659567397f55a76
  content_hash: sha256:ed3c4ba94648e94b58e03fbae5d98109b7bafdd03eaa76c44c5c4a5d548cb242
