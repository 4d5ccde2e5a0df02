# An image whose skills are restored and proved at build time, and read with no network.
# Build it in your project, naming a folder with the skillhold binary and one with policy.toml:
#
#   docker build --build-context skillhold=PLACEHOLDER-DIR --build-context policy=PLACEHOLDER-DIR .
FROM buildpack-deps:trixie-scm

COPY --from=skillhold skillhold /opt/skillhold/bin/
COPY --from=policy . /opt/skillhold/policy/
ENV PATH=/opt/skillhold/bin:$PATH
ENV SKILLHOLD_STORE=/opt/skillhold/store
ENV SKILLHOLD_POLICY=/opt/skillhold/policy/policy.toml
ENV SKILLHOLD_LOCKED=true

# Only these files, so that the layer below is rebuilt only when they change.
# Drop allowed_signers and packs.reviews if the project has none of its own.
WORKDIR /opt/project
COPY packs.toml packs.lock allowed_signers ./
COPY packs.reviews packs.reviews/
RUN skillhold sync --locked && skillhold verify --deep

# The store, the policy and the copies belong to root, so the agent cannot change them.
ENV SKILLHOLD_OFFLINE=true
USER 65534:65534
# Replace this with your agent.
CMD ["skillhold", "verify", "--deep"]
